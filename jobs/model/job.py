"""A job as the service reports it."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import ConfigDict, Field

from jobs.model.base import Notice, Output
from jobs.model.definition import JobDefinition
from jobs.model.fields import Timestamp
from jobs.model.hooks import Hook
from jobs.model.reports import Progress
from jobs.model.run import Status

if TYPE_CHECKING:
    from jobs.rules.stored_job import Pause

SERVICE = "jobclock"
"""The author of changes that no person made."""
UNREADABLE_JOB_CODE = "unreadable_job"


class PauseInfo(Output):
    by: str
    at: Timestamp
    reason: Notice | None
    until: Timestamp | None
    """When the job resumes by itself."""

    @classmethod
    def maybe(cls, pause: "Pause | None") -> Self | None:
        if pause is None:
            return None
        return cls(by=pause.by, at=pause.at, reason=Notice.maybe(pause.reason), until=pause.until)


class Job(JobDefinition, Output):
    """A job's definition, and what the service has recorded about it."""

    model_config = ConfigDict(extra="ignore", json_schema_extra=None)

    id: str
    version: int
    source: str | None
    created_by: str
    created_at: Timestamp
    updated_by: str
    updated_at: Timestamp
    next_run_at: Timestamp | None
    next_start_at: Timestamp | None = None
    """The first due time that no calendar blacks out. It is null if none was found."""
    pause: PauseInfo | None = None
    snoozed_until: Timestamp | None = None
    """The job raises no alerts until this time."""
    active_runs: int = 0
    """How many of its runs are queued or running."""
    progress: Progress | None = None
    """The progress of its running attempts, added up."""
    last_status: Status | None = None
    """The result of its last run that executed."""
    unexpected: bool = False
    """That run succeeded, with values that were not as expected."""
    schedule_description: str = Field("", examples=["At 02:30"])
    warnings: list[Notice] = Field(default_factory=list)
    """Warnings about the job's schedule and channels. Lists of jobs leave them out."""
    served: bool = False
    """A running node serves the job's file, so a restart or reload undoes other changes.

    Lists of jobs leave it false.
    """
    followers: list[str] = Field(default_factory=list)
    """The names of the jobs that follow this one. Lists of jobs leave them out."""
    backfill_left: int | None = None
    """How many due times a backfill has yet to finish. Lists of jobs leave it out."""
    waiting_calls: int | None = None
    """How many calls have not become runs yet, counted up to 10,000. Lists of jobs leave it out."""
    hook: Hook | None = None
    """Its hook, without the address. Lists of jobs leave it out."""
    unreadable: Notice | None = None
    """Why the stored job cannot be read. The other fields then show what is left of it."""


def fields_to_edit(job: Job) -> dict[str, Any]:
    """An editor must not offer the pause of an unreadable job as if a person had wanted it."""
    reason = job.pause.reason if job.pause else None
    left_out = {"enabled"} if reason and reason.code == UNREADABLE_JOB_CODE else set()
    return {name: value for name, value in job.to_data().items() if name not in left_out}


READ_ONLY_FIELDS = Job.model_fields.keys() - JobDefinition.model_fields.keys()
