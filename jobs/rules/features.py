"""What a node must be able to handle, beyond what release 0.1.0 could.

A feature is a field of a job, such as `retry.jitter`, or one choice for a field, such as
`overlap=merge`. Both are found in the model, so a new one needs no entry here.
"""

from collections.abc import Iterator
from enum import StrEnum
from typing import get_origin

from pydantic import BaseModel

from jobs.model.definition import JobDefinition
from jobs.model.tolerance import classes_in

# Nodes of 0.1.0 cannot say what they handle, so this says it for them. It never changes.
_FIRST_RELEASE = """
    name description tags sort_order enabled annotations
    cron cron_days cron_days=either cron_days=both every at timezone not_before not_after
    after after_failure blackouts
    script_type script python setup args kwargs reuse_process queue
    env inherit_env params secrets stdin workdir user
    timeout stop_grace success_codes keep_output keep_children
    retry retry.attempts retry.delay retry.factor retry.max_delay
    overlap overlap=skip overlap=queue overlap=replace overlap=allow
    catch_up catch_up=none catch_up=latest catch_up=all catch_up_window
    on_shutdown on_shutdown=stop on_shutdown=requeue
    target run_on run_on=one run_on=each tasks together pool
    alerts alerts.to alerts.mail_to alerts.after_failures alerts.no_success_for
    alerts.longer_than alerts.on_output
"""
IN_EVERY_RELEASE = frozenset(_FIRST_RELEASE.split())
# The model does not show these two, which are a kind of `cron` and a `script_type`.
_ON_CALENDAR, _EXTERNAL = "OnCalendar", "script_type=external"


def of_this_release() -> set[str]:
    return {*_offered(JobDefinition, ""), _ON_CALENDAR, _EXTERNAL} - IN_EVERY_RELEASE


def used_by(job: JobDefinition) -> set[str]:
    """A field that has its default is not stored, so an older node never meets it."""
    unseen = {_ON_CALENDAR: job.schedule(anchor=None).calendar_events, _EXTERNAL: job.is_external}
    used = {*_used(JobDefinition, job.to_data(), ""), *filter(unseen.get, unseen)}
    return used - IN_EVERY_RELEASE


def _offered(model: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        for kind in classes_in(field.annotation):
            if issubclass(kind, StrEnum):
                yield from (f"{prefix}{name}={choice}" for choice in kind)
            elif issubclass(kind, BaseModel):
                yield from _offered(kind, f"{prefix}{name}.")


def _used(model: type[BaseModel], data: dict[str, object], prefix: str) -> Iterator[str]:
    for name, value in data.items():
        yield prefix + name
        annotation = model.model_fields[name].annotation
        if get_origin(annotation) is dict and isinstance(value, dict):
            value = list(value.values())
        for kind in classes_in(annotation):
            for item in value if isinstance(value, list) else [value]:
                if issubclass(kind, StrEnum):
                    yield f"{prefix}{name}={item}"
                elif issubclass(kind, BaseModel) and isinstance(item, dict):
                    yield from _used(kind, item, f"{prefix}{name}.")
