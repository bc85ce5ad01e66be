"""Finds the public classes, functions and constants, with their arguments and fields."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from pydantic import BaseModel

import jobs
import jobs.errors
from jobs.client import client as client_module
from jobs.model.base import Notice
from jobs.scripts import program, registry
from tools.surface.comparing import CALL, Entries

_Entry = tuple[str, list[str]]


def client() -> Entries:
    return dict(_module(jobs, jobs.__all__))


def applications() -> Entries:
    # Release 0.1.0 has no such package.
    if not Path(jobs.__file__).parents[1].joinpath("jobclock").is_dir():
        return {}
    package, testing = import_module("jobclock"), import_module("jobclock.testing")
    return {
        **dict(_module(package, package.__all__)),
        **dict(_module(testing, ["RecordedCall", "RecordedCalls"])),
    }


def errors() -> Entries:
    own = [
        name
        for name, value in vars(jobs.errors).items()
        if name.isupper() or getattr(value, "__module__", None) == jobs.errors.__name__
    ]
    return dict(_module(jobs.errors, [name for name in own if not name.startswith("_")]))


def script_types() -> Entries:
    return {"entry point": [registry.ENTRY_POINT], **dict(_module(program, program.__all__))}


def models() -> Entries:
    public: list[Any] = [
        value
        for value in vars(client_module).values()
        if inspect.isclass(value) and value.__module__.startswith("jobs.model.")
    ]
    entries = {}
    for model in public:
        name = f"{model.__module__}.{model.__name__}"
        bases = [base for base in model.__mro__[1:] if base in public]
        inherited = {member for base in bases for member in (*dir(base), *base.model_fields)}
        paths = _fields(model, [*public, Notice])
        fields = (path for path in paths if path.split(".")[0] not in inherited)
        members = {key: value for key, value in _members(model).items() if key not in inherited}
        entries[name] = sorted([*_bases(bases), *fields, *_properties(members)])
        entries.update(_methods(name, model, members))
    return entries


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a field can hold, also inside lists and unions."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def _fields(model: type[BaseModel], listed_elsewhere: list[Any]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield name
        for inner in models_in(field.annotation):
            if inner not in listed_elsewhere:
                paths = _fields(inner, [*listed_elsewhere, inner])
                yield from (f"{name}.{path}" for path in paths)


def _module(module: ModuleType, names: list[str]) -> Iterator[_Entry]:
    for word in names:
        name, value = f"{module.__name__}.{word}", getattr(module, word)
        if inspect.isclass(value):
            yield from _class(name, value)
        elif inspect.isfunction(value):
            yield name + CALL, _arguments(value)
        else:
            yield name, []


def _class(name: str, kind: type) -> Iterator[_Entry]:
    """An inherited member appears only with the base class, which the entry names."""
    members = {key: value for key, value in vars(kind).items() if not key.startswith("_")}
    bases = [base for base in kind.__bases__ if base not in (object, tuple)]
    if parts := [*_bases(bases), *_properties(members)]:
        yield name, sorted(parts)
    if "__init__" in vars(kind) or "__new__" in vars(kind) or dataclasses.is_dataclass(kind):
        yield name + CALL, _arguments(kind)
    yield from _methods(name, kind, members)


def _members(model: type[BaseModel]) -> dict[str, Any]:
    """What our own classes define, apart from Pydantic's settings."""
    ours = (base for base in reversed(model.__mro__) if base.__module__.startswith("jobs."))
    members = {name: value for base in ours for name, value in vars(base).items()}
    return {name: value for name, value in members.items() if not name.startswith(("_", "model_"))}


def _bases(bases: list[Any]) -> list[str]:
    return [f"is {base.__name__}" for base in bases]


def _properties(members: dict[str, Any]) -> list[str]:
    return [name for name, each in members.items() if isinstance(each, property | cached_property)]


def _methods(name: str, kind: type, members: dict[str, Any]) -> Iterator[_Entry]:
    for word, member in members.items():
        if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield f"{name}.{word}{CALL}", _arguments(getattr(kind, word))


def _arguments(function: Callable[..., Any]) -> list[str]:
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return str(inspect.Signature(bare))[1:-1].split(", ") if bare else []
