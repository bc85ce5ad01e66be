"""Turns Pydantic's errors into our own, which name a field and can be translated."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.messages import Message, excerpt, message
from jobs.model import refusals

# Suggesting a field is slow, and nobody reads the thousandth error.
MOST_PROBLEMS = 1000

NOT_A_MAPPING = message("not_a_mapping", "This must be a mapping of names to values.")

# Other schedulers have these names for our fields.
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
    "depends": "needs",
    "depends_on": "needs",
    "foreach": "for_each",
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
    """A validator of a whole model raises this to name the fields at fault."""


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
            model = model_in(model.model_fields[part].annotation)
    return [field.alias or name for name, field in model.model_fields.items()] if model else []


def model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, get_args(annotation))), None)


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
            return NOT_A_MAPPING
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
