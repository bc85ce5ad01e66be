"""A job's versions as people see them, and what differs between two."""

from typing import TYPE_CHECKING, Any, Self

from jobs.model.base import Notice, Output
from jobs.model.definition import JobDefinition
from jobs.model.fields import Timestamp
from jobs.model.job import PauseInfo
from jobs.model.job_set import FieldChange

if TYPE_CHECKING:
    from jobs.rules.stored_job import StoredVersion


class Version(Output):
    version: int
    updated_by: str
    updated_at: Timestamp
    definition: dict[str, Any]
    """The fields that differ from their defaults."""
    pause: PauseInfo | None
    changes: list[FieldChange]
    """What differs from the version before."""
    unreadable: Notice | None = None
    """Why it cannot be read whole. `definition` then has what is left of it."""

    @classmethod
    def of(cls, stored: "StoredVersion", before: "StoredVersion | None") -> Self:
        return cls(
            version=stored.version,
            updated_by=stored.updated_by,
            updated_at=stored.updated_at,
            definition=stored.definition.to_data(),
            pause=PauseInfo.maybe(stored.pause),
            changes=differences(before.definition, stored.definition) if before else [],
            unreadable=Notice.of(stored.unreadable.cause) if stored.unreadable else None,
        )


class PauseSpan(Output):
    by: str
    at: Timestamp
    ended_at: Timestamp | None
    """It is null while the pause lasts."""
    reason: Notice | None


class Difference(Output):
    before: int
    after: int
    changes: list[FieldChange]


def differences(before: JobDefinition, after: JobDefinition) -> list[FieldChange]:
    old, new = map(_compared, (before, after))
    return [
        FieldChange(field=name, before=old[name], after=new[name])
        for name in JobDefinition.model_fields
        if old[name] != new[name]
    ]


def _compared(job: JobDefinition) -> dict[str, Any]:
    """Steps are shown as a person would write them, since their defaults would bury a change."""
    steps = [step.model_dump(mode="json", exclude_defaults=True) for step in job.steps]
    return job.model_dump(mode="json") | {"steps": steps}
