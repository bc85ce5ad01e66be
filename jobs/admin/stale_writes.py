"""Refuses a write that is based on something which has changed since."""

from typing import Protocol

from jobs.errors import ConflictError
from jobs.i18n import _
from jobs.messages import excerpt, message, verbatim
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
    text = _(
        "“{name}” has been changed or deleted since you read it. Read it again, then repeat your "
        "change."
    )
    raise _stale(text.format(name=excerpt(name)))


def refuse_if_plan_is_stale(current: str, expected: str) -> None:
    if current != expected:
        raise _stale(
            _("The changes would now differ from those in the preview. Preview them again.")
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


def _stale(text: str) -> ConflictError:
    """A code has one text in the catalogs, and that of `stale_version` is about a job."""
    return ConflictError(verbatim(text, code="stale_version"))
