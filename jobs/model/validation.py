"""Validates what people send, and turns Pydantic's errors into our translatable ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache, cached_property
from itertools import islice
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.messages import Message, excerpt, message
from jobs.model import limits, refusals
from jobs.model.fields import NEW_INPUT

Model = TypeVar("Model", bound=BaseModel)

# Suggesting a field is slow, and nobody reads the thousandth error.
MOST_PROBLEMS = 1000
_MOST_KEYS = limits.VARIABLES + MOST_PROBLEMS

_NOT_A_MAPPING = message("not_a_mapping", "This must be a mapping of names to values.")

# What other schedulers call our fields.
_SYNONYMS = {
    "command": "script",
    "cmd": "script",
    "run": "script",
    "schedule": "cron",
    "interval": "every",
    "tz": "timezone",
    "retries": "retry",
    "cwd": "workdir",
    "environment": "env",
    "type": "script_type",
}


class LazyInput:
    """Input that is fetched only when it is validated, so that a forbidden request costs little."""

    def __init__(self, load: Callable[[], object]) -> None:
        self._load = load

    @cached_property
    def value(self) -> object:
        return self._load()


def validated(model: type[Model], data: object) -> Model:
    """`data` as a model, or an InvalidInputError that lists all that is wrong with it."""
    data = _with_valid_items(model, _trimmed(model, _loaded(data)))
    try:
        return model.model_validate(data, context=NEW_INPUT)
    except ValidationError as error:
        raise InvalidInputError(problems_of(error.errors(include_url=False), model)) from None


def as_mapping(data: object) -> dict[str, Any]:
    if isinstance(data := _loaded(data), dict):
        return data
    raise InvalidInputError([Problem(_NOT_A_MAPPING)])


def _loaded(data: object) -> object:
    return data.value if isinstance(data, LazyInput) else data


def _trimmed(model: type[BaseModel], data: object) -> object:
    """Cuts mappings that are far too long, since Pydantic would check every key in one go."""
    if not isinstance(data, dict) or model.model_config.get("extra") != "forbid":
        return data
    if len(data) > _MOST_KEYS:
        known = {name: data[name] for name in model.model_fields if name in data}
        data = known | dict(islice(data.items(), _MOST_KEYS))
    for name, value in data.items():
        if isinstance(value, dict) and len(value) > _MOST_KEYS and name in model.model_fields:
            # Only a mapping that may hold anything, such as `kwargs`, is valid at this length.
            takes_anything = Any in get_args(model.model_fields[name].annotation)
            if not takes_anything:
                data = data | {name: dict(islice(value.items(), _MOST_KEYS))}
    return data


def _with_valid_items(model: type[BaseModel], data: object) -> object:
    """Validates lists of models item by item, because Pydantic cannot stop at so many errors."""
    for name, item_model in _lists_of_models(model).items():
        if not isinstance(data, dict) or not isinstance(data.get(name), list):
            continue
        items, errors = data[name][: limits.JOBS_PER_APPLY + 1], list[ErrorDetails]()
        for index, item in enumerate(items):
            items[index] = _trimmed(item_model, item)
            try:
                items[index] = item_model.model_validate(items[index], context=NEW_INPUT)
            except ValidationError as error:
                found = error.errors(include_url=False)
                errors += [{**each, "loc": (name, index, *each["loc"])} for each in found]
                if len(errors) >= MOST_PROBLEMS:
                    raise InvalidInputError(problems_of(errors, model)) from None
        data = data | {name: items}
    return data


@cache
def _lists_of_models(model: type[BaseModel]) -> dict[str, type[BaseModel]]:
    return {
        name: item_model
        for name, field in model.model_fields.items()
        if get_origin(field.annotation) is list and (item_model := _model_in(field.annotation))
    }


def problems_of(
    errors: Sequence[ErrorDetails], model: type[BaseModel] | None = None
) -> Iterator[Problem]:
    for error in errors[:MOST_PROBLEMS]:
        path = [part for part in error["loc"] if part != "[key]"]
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, BrokenRulesError):
            for problem in cause.problems:
                yield Problem(problem.message, _dotted([*path, problem.field]))
        elif isinstance(cause, BadValueError):
            yield Problem(cause.message, _dotted(path))
        elif error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            yield Problem(unknown_field(str(path[-1]), _fields_at(model, path[:-1])), _dotted(path))
        else:
            yield Problem(_translate(error), _dotted(path))


class BrokenRulesError(InvalidInputError, ValueError):
    """Raised by a validator of a whole model, to name the fields at fault."""


def unknown_field(name: str, known: Iterable[str]) -> Message:
    fields = list(known)
    wanted = name[:100].lower()
    guesses = get_close_matches(_SYNONYMS.get(wanted, wanted), fields, n=1, cutoff=0.5)
    if not guesses:
        return message("unknown_field", "There is no field “{name}”.", name=excerpt(name))
    return message(
        "misspelt_field",
        "There is no field “{name}”. Did you mean “{nearest}”?",
        name=excerpt(name),
        nearest=guesses[0],
    )


def _dotted(path: Iterable[int | str]) -> str:
    return ".".join(excerpt(part) for part in path if part != "")


def _fields_at(model: type[BaseModel] | None, path: Sequence[int | str]) -> list[str]:
    for part in path:
        if model and isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation)
    return [field.alias or name for name, field in model.model_fields.items()] if model else []


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _translate(error: ErrorDetails) -> Message:
    limit: Any = next(iter(error.get("ctx", {}).values()), None)
    match error["type"]:
        case "missing":
            return refusals.REQUIRED
        case "string_type" | "invalid_key":
            return message("not_text", "This must be text.")
        case "string_unicode":
            return message("not_unicode", "This is not valid Unicode text.")
        case "int_type" | "int_parsing" | "int_from_float" | "int_parsing_size":
            return message("not_an_integer", "This must be a whole number.")
        case "float_type" | "float_parsing" | "finite_number":
            return message("not_a_number", "This must be a number.")
        case "bool_type" | "bool_parsing":
            return message("not_a_flag", "This must be true or false.")
        case "list_type" | "tuple_type":
            return message("not_a_list", "This must be a list.")
        case "dict_type" | "model_type" | "model_attributes_type":
            return _NOT_A_MAPPING
        case "string_too_short" | "too_short":
            return refusals.EMPTY
        case "string_too_long":
            return refusals.too_long(limit)
        case "too_long":
            most = error["ctx"]["max_length"]
            return message("too_many", "This can have {limit} items at most.", limit=most)
        case "greater_than_equal":
            return message("too_small", "This must be {limit} or more.", limit=int(limit))
        case "less_than_equal":
            return message("too_large", "This must be {limit} or less.", limit=int(limit))
        case "enum" | "literal_error":
            choices = limit.replace(" or ", ", ").replace("'", "")
            return message("not_a_choice", "This must be one of: {choices}.", choices=choices)
        case _:
            return refusals.INVALID_VALUE
