"""Jobs and calendars that cannot be read, because a row is damaged or a later release wrote it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, from_json

from jobs.messages import Message, message
from jobs.model.calendars import Blackouts
from jobs.model.definition import JobDefinition
from jobs.model.fields import STORED
from jobs.model.pydantic_errors import problems_of
from jobs.rules import reasons
from jobs.rules.job_rules import JobRules

NOT_JSON = message("not_valid_json", "This is not valid JSON.")


@dataclass(frozen=True)
class Unreadable:
    cause: Message
    text: str | None = None
    """The stored definition, if that is what cannot be read. Pausing the job keeps it."""
    features: frozenset[str] | None = None
    """What a node needs in order to read it. None means damage, which no release can read."""
    rules: JobRules | None = None
    """The job's stored rules, if those can still be read."""

    @classmethod
    def of(cls, column: str, error: ValidationError, text: str | None = None) -> "Unreadable":
        features = [_missing_feature(each) for each in error.errors()]
        cause = reasons.unreadable_job(*first_problem(column, error))
        return cls(cause, text, frozenset(filter(None, features)) if all(features) else None)


def first_problem(column: str, error: ValidationError) -> tuple[str, Message]:
    """Return the place in a stored column that cannot be read, and what is wrong there."""
    errors = error.errors()
    if errors[0]["type"] == "json_invalid":
        return column, NOT_JSON
    problem = next(problems_of(errors))
    return ".".join(filter(None, [column, problem.field])), problem.message


def readable_part(text: str, *, name: str, otherwise: Mapping[str, Any]) -> JobDefinition:
    """Return the definition's fields that are valid, or those of `otherwise` if it is not JSON."""
    fields = {"script": "", **(_as_object(text) or otherwise), "name": name}
    while True:
        try:
            return JobDefinition.model_validate(fields, extra="ignore", context=STORED)
        except ValidationError as error:
            bad = {each["loc"][0] for each in error.errors()}
            fields = {"script": "", "name": "?"} | {
                key: value for key, value in fields.items() if key not in bad
            }


def readable_entries(stored: object) -> Blackouts:
    """Return a calendar's valid entries, so that mending one of them does not lose the others."""
    fields = stored if isinstance(stored, dict) else {}
    kept = {}
    for name, value in fields.items():
        if isinstance(value, list):
            kept[name] = [each for each in value if _fits_calendar(name, [each])]
        else:
            kept[name] = value
    return Blackouts(**{name: value for name, value in kept.items() if _fits_calendar(name, value)})


def with_enabled(text: str, enabled: bool) -> str:
    """Change only `enabled` in a stored definition, so that its own release can still read it."""
    fields = _as_object(text)
    return text if fields is None else json.dumps(fields | {"enabled": enabled})


def _fits_calendar(name: str, value: object) -> bool:
    try:
        Blackouts.model_validate({name: value})
    except ValidationError:
        return False
    return True


def _as_object(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, TypeError):
        if isinstance(data := from_json(text), dict):
            return data
    return None


def _missing_feature(error: ErrorDetails) -> str | None:
    path = ".".join(part for part in error["loc"] if isinstance(part, str))
    return {"extra_forbidden": path, "enum": f"{path}={error['input']}"}.get(error["type"])
