"""Turns a job's fields into the texts of a form, and those texts back into fields."""

from collections.abc import Mapping
from typing import Any

from jobs.errors import InvalidInputError, Problem
from jobs.formats.yaml.writer import write_yaml
from jobs.messages import message
from jobs.model import refusals
from jobs.model.definition import JobDefinition
from jobs.model.timing import KINDS_OF_SCHEDULE
from jobs.web.console.yaml_input import read_fields

Fields = dict[str, Any]
Texts = dict[str, str]

NEW_JOB: Fields = {"cron": "0 0 * * *"}
OTHER = "other"
"""The input that holds, as YAML, every field that has no input of its own."""

_FLAGS = ("enabled", "keep_output")
_ONE_LINE = (
    *("name", "sort_order", "every", "at", "timezone", "script_type", "target", "timeout"),
    *("overlap", "catch_up", "pool"),
)
FIELDS_WITH_INPUTS = (*_ONE_LINE, *_FLAGS, "description", "script", "tags", "cron")
INPUTS = (*FIELDS_WITH_INPUTS, "schedule", "retry.attempts", OTHER)


def texts_of(job: Fields) -> Texts:
    """Return the texts that the form shows for a job, and sends back if nobody edits them."""
    other = {name: value for name, value in job.items() if name not in FIELDS_WITH_INPUTS}
    retry = dict(other.pop("retry", {}))
    attempts = retry.pop("attempts", 1)
    if retry:
        other["retry"] = retry
    return {
        **{name: _text(name, job.get(name, _default(name))) for name in FIELDS_WITH_INPUTS},
        "schedule": next((kind for kind in KINDS_OF_SCHEDULE if kind in job), ""),
        "retry.attempts": str(attempts),
        OTHER: write_yaml(other) if other else "",
    }


def fields_of(texts: Texts, base: Fields) -> Fields:
    """Turn the form's texts back into a job's fields.

    An input that was not edited keeps its value from `base`, which its text may not show exactly.
    """
    shown = texts_of(base)
    fields = _read_other(texts[OTHER])
    for name in FIELDS_WITH_INPUTS:
        if name not in KINDS_OF_SCHEDULE or name == texts["schedule"]:
            untouched = name in base and texts[name] == shown[name]
            if (value := base[name] if untouched else _value(name, texts[name])) is not None:
                fields[name] = value
    if texts["schedule"] in KINDS_OF_SCHEDULE and texts["schedule"] not in fields:
        raise InvalidInputError.at(texts["schedule"], refusals.REQUIRED)
    retry = fields.get("retry", {})
    if (attempts := texts["retry.attempts"].strip()) and isinstance(retry, dict):
        fields["retry"] = {"attempts": attempts} | retry
    return fields


def merged(base: Texts, mine: Texts, theirs: Texts) -> Texts:
    """Merge two edits of the same form. Where both changed a field, `mine` wins."""
    texts = _merge(base, mine, theirs)
    if base[OTHER] not in (mine[OTHER], theirs[OTHER]):
        other = _merge(*(_read_other(each[OTHER]) for each in (base, mine, theirs)))
        texts[OTHER] = write_yaml(other) if other else ""
    return texts


def _merge(base: Mapping[str, Any], mine: Mapping[str, Any], theirs: Mapping[str, Any]) -> Fields:
    sides = {
        name: theirs if mine.get(name) == base.get(name) else mine for name in {**theirs, **mine}
    }
    return {name: side[name] for name, side in sides.items() if name in side}


def _default(name: str) -> object:
    field = JobDefinition.model_fields[name]
    return None if field.is_required() else field.get_default(call_default_factory=True)


def _text(name: str, value: object) -> str:
    if name in _FLAGS:
        return "on" if value else ""
    if isinstance(value, list):
        value = (", " if name == "tags" else "\n").join(value)
    return "" if value is None else str(value).replace("\r\n", "\n").replace("\r", "\n")


def _value(name: str, text: str) -> object:
    if name in _FLAGS:
        return bool(text)
    if not text.strip():
        return None
    if name == "tags":
        return [tag for part in text.split(",") if (tag := part.strip())]
    if name == "cron":
        lines = [line for line in text.split("\n") if line.strip()]
        return lines if len(lines) > 1 else lines[0]
    return text.strip() if name in _ONE_LINE else text


def _read_other(text: str) -> Fields:
    fields = read_fields(text, at=OTHER)
    if misplaced := [name for name in fields if name in FIELDS_WITH_INPUTS]:
        raise InvalidInputError(
            Problem(
                message("field_has_input", "Set “{name}” in its own input above.", name=name), OTHER
            )
            for name in misplaced
        )
    return fields
