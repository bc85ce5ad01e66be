"""Refuses a write that is based on something which has changed since."""

from typing import Protocol

from jobs.errors import ConflictError
from jobs.messages import message
from jobs.model import refusals
from jobs.rules.stored_job import StoredJob


class _Versioned(Protocol):
    @property
    def version(self) -> str: ...


def refuse_if_stale(name: str, current: _Versioned | None, expected: str | None) -> None:
    """`current` is None if nothing has that name. The caller has read it under a lock."""
    if expected is None or expected == (current.version if current else ""):
        return
    if not expected:
        raise ConflictError(refusals.name_taken(name))
    raise ConflictError(
        message(
            "stale_version",
            "“{name}” has been changed or deleted since you read it. Read it again, then repeat "
            "your change.",
            name=name,
        )
    )


def refuse_if_job_is_stale(job: StoredJob, expected: int | None) -> None:
    if expected is not None and expected != job.version:
        raise ConflictError(
            message(
                "stale_version",
                "{name} has changed this job since version {expected}. It is now at "
                "version {version}: read it again, then repeat your change.",
                name=job.updated_by,
                expected=expected,
                version=job.version,
            )
        )
