"""Lets a model read what a later release wrote: further fields, and further values of an enum."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import cache, lru_cache, partial
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel

E = TypeVar("E", bound=StrEnum)
Converter = Callable[[Any], Any]


@lru_cache(maxsize=1024)
def member_of(enum: type[E], value: str) -> E:
    """Return the enum's member. An unknown value gets a new one, which equals only its text."""
    try:
        return enum(value)
    except ValueError:
        unknown = str.__new__(enum, value)
        unknown._name_ = unknown._value_ = value
        return unknown


def tolerated(model: type[BaseModel], data: object) -> object:
    """Return `data`, changed so that the model accepts it whatever a later release has added."""
    converters = _converters(model)
    if not (converters and isinstance(data, dict)):
        return data
    return data | {name: convert(data[name]) for name, convert in converters if name in data}


def classes_in(annotation: Any) -> Iterator[type]:
    """Yield the classes that an annotation such as `list[Retry] | None` is made of."""
    if isinstance(annotation, type):
        yield annotation
    for argument in get_args(annotation):
        yield from classes_in(argument)


@cache
def _converters(model: type[BaseModel]) -> list[tuple[str, Converter]]:
    """Return a converter for each field that could refuse something new.

    Those are the enums, and the models that people also write, which forbid unknown fields.
    """
    converters: list[tuple[str, Converter]] = []
    for name, field in model.model_fields.items():
        for kind in classes_in(field.annotation):
            if issubclass(kind, StrEnum):
                converters.append((name, partial(_as_member, kind)))
            elif issubclass(kind, BaseModel) and kind.model_config.get("extra") == "forbid":
                is_mapping = get_origin(field.annotation) is dict
                converters.append(
                    (name, partial(_known_parts if is_mapping else _known_part, kind))
                )
    return converters


def _as_member(enum: type[StrEnum], value: object) -> object:
    if isinstance(value, list):
        return [_as_member(enum, item) for item in value]
    if isinstance(value, dict):
        return {name: _as_member(enum, item) for name, item in value.items()}
    return member_of(enum, value) if type(value) is str else value


def _known_part(model: type[BaseModel], value: object) -> object:
    if isinstance(value, list):
        return [_known_part(model, item) for item in value]
    if isinstance(value, dict):
        return model.model_validate(tolerated(model, value), extra="ignore")
    return value


def _known_parts(model: type[BaseModel], by_name: object) -> object:
    if isinstance(by_name, dict):
        return {name: _known_part(model, value) for name, value in by_name.items()}
    return by_name
