"""Validates what people send, and limits the work that a huge or very wrong input causes."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import islice
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from jobs.errors import InvalidInputError, Problem
from jobs.model import limits
from jobs.model.fields import NEW_INPUT
from jobs.model.pydantic_errors import MOST_PROBLEMS, NOT_A_MAPPING, model_in, problems_of

Model = TypeVar("Model", bound=BaseModel)

_MOST_KEYS = limits.VARIABLES + MOST_PROBLEMS


class LazyInput:
    """Input that is fetched only when it is validated, so that a forbidden request costs little."""

    def __init__(self, load: Callable[[], object]) -> None:
        self._load = load

    @cached_property
    def value(self) -> object:
        return self._load()


def validated(model: type[Model], data: object) -> Model:
    """Return `data` as a model, or raise an InvalidInputError that lists all that is wrong."""
    data = _with_valid_items(model, _trimmed(model, _loaded(data)))
    try:
        return model.model_validate(data, context=NEW_INPUT)
    except ValidationError as error:
        raise InvalidInputError(problems_of(error.errors(include_url=False), model)) from None


def as_mapping(data: object) -> dict[str, Any]:
    if isinstance(data := _loaded(data), dict):
        return data
    raise InvalidInputError([Problem(NOT_A_MAPPING)])


def _loaded(data: object) -> object:
    return data.value if isinstance(data, LazyInput) else data


def _trimmed(model: type[BaseModel], data: object) -> object:
    """Cut mappings that are far too long, since Pydantic would check every key in one go."""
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
    """Validate lists of models item by item, since Pydantic cannot stop after MOST_PROBLEMS."""
    for name, (item_model, most) in _lists_of_models(model).items():
        if not isinstance(data, dict) or not isinstance(data.get(name), list):
            continue
        items, errors = data[name][: most + 1], list[ErrorDetails]()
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
def _lists_of_models(model: type[BaseModel]) -> dict[str, tuple[type[BaseModel], int]]:
    """Return, for each such field, the model of its items and how many it may have."""
    return {
        name: (item_model, _most_items(field))
        for name, field in model.model_fields.items()
        if get_origin(field.annotation) is list and (item_model := model_in(field.annotation))
    }


def _most_items(field: FieldInfo) -> int:
    lengths = (getattr(rule, "max_length", None) for rule in field.metadata)
    return next(filter(None, lengths), limits.JOBS_PER_APPLY)
