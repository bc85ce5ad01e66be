"""Finds the public surface of the jobclock that this Python imports.

The tests also run this with each release's Python, so it must work on every release's source.
"""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from pydantic_settings import BaseSettings
from typer.main import get_command

from jobs import settings
from jobs.cli.main import app
from jobs.model.definition import JobDefinition
from tools.catalogs import source_messages
from tools.surface import python_names, source_text
from tools.surface.comparing import CALL, PLAIN, Entries, Surface
from tools.surface.serving import routes_and_metrics

# The service passes these to its own worker, which removes them before the job's code runs. The
# last is 0.1.0's name for the first, and this file also examines that release.
_PRIVATE_VARIABLES = {"JOBCLOCK_CALL_SOCKET", "JOBCLOCK_SETUP", "JOBCLOCK_CHANNEL"}


def find_surface() -> Surface:
    routes, metrics = routes_and_metrics()
    variables = {*_settings(), *source_text.variables()} - _PRIVATE_VARIABLES
    return {
        "The client": python_names.client(),
        "Applications": python_names.applications(),
        "Models": python_names.models(),
        "Errors": python_names.errors(),
        "Script types": python_names.script_types(),
        "Routes": routes,
        "Commands": dict(_commands("jobclock", get_command(app))),
        "Exit codes": _plain(set(source_text.exit_codes())),
        "Variables": _plain(variables),
        "Defaults of a job": _plain(set(_defaults(JobDefinition))),
        "Metrics": _plain(metrics),
        "Log events": _plain(set(source_text.log_events())),
        "Message codes": _plain(_message_codes()),
    }


def without_private_methods(found: Surface, listed: Surface) -> Surface:
    """A model's methods mostly serve our own code, so one is public only once the page lists it."""
    public = {
        name: parts
        for name, parts in found["Models"].items()
        if not name.endswith(CALL) or name in listed["Models"]
    }
    return found | {"Models": public}


def _plain(words: set[str]) -> Entries:
    return {PLAIN: sorted(words)}


def _commands(name: str, command: Any) -> Iterator[tuple[str, list[str]]]:
    spellings = (word for each in command.params for word in (*each.opts, *each.secondary_opts))
    yield name, sorted(word for word in spellings if word.startswith("-"))
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", subcommand)


def _settings() -> Iterator[str]:
    for kind in vars(settings).values():
        if isinstance(kind, type) and issubclass(kind, BaseSettings):
            prefix = kind.model_config["env_prefix"]
            yield from (f"{prefix}{name}".upper() for name in kind.model_fields)


def _defaults(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    defaults = model.model_construct().model_dump(mode="json")
    for name, field in model.model_fields.items():
        if not field.is_required() and not isinstance(field.default, BaseModel):
            yield f"{prefix}{name}={json.dumps(defaults.get(name), separators=(',', ':'))}"
        for inner in python_names.models_in(field.annotation):
            yield from _defaults(inner, f"{prefix}{name}.")


def _message_codes() -> set[str]:
    # A label's context is a phrase, such as "of a job". The code `verbatim` has no catalog entry.
    contexts = (entry.context or "" for entry in source_messages())
    return {"verbatim", *filter(str.isidentifier, contexts)}
