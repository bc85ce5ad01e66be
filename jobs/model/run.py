"""A run is the record of a due time; its attempts are the executions of its tasks."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from jobs.model.base import Notice, Output
from jobs.model.fields import Timestamp
from jobs.model.reports import Progress


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    STOPPED = "stopped"
    LOST = "lost"
    SKIPPED = "skipped"
    MISSED = "missed"


ACTIVE = frozenset({Status.QUEUED, Status.RUNNING})
FAILURES = frozenset({Status.FAILED, Status.TIMED_OUT, Status.LOST})
NOT_RUN = frozenset({Status.SKIPPED, Status.MISSED})


class StepStatus(StrEnum):
    """The two states of a step that has no attempts yet, and then those of `Status`."""

    WAITING = "waiting"
    AWAITING_APPROVAL = "awaiting_approval"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    STOPPED = "stopped"
    LOST = "lost"
    SKIPPED = "skipped"
    MISSED = "missed"


class Trigger(StrEnum):
    SCHEDULE = "schedule"
    MANUAL = "manual"
    RERUN = "rerun"
    REBOOT = "reboot"
    START = "start"
    FOLLOW_UP = "follow_up"
    BACKFILL = "backfill"
    CALL = "call"
    HOOK = "hook"
    PING = "ping"


AFTER_THE_FACT = (Trigger.BACKFILL.value, Trigger.RERUN.value)
"""The triggers of runs that are asked for when their due time has passed already."""


class Attempt(Output):
    task: int
    """The index of the attempt's task, counted from 0 through the whole run."""
    step: str | None = None
    step_task: int | None = None
    """The index of the task within its step."""
    item: str | None = None
    """What `for_each` gave the task, cut to 80 characters."""
    number: int
    """The number of the attempt within its task, counted from 1."""
    node: str | None
    status: Status
    exit_code: int | None
    """The script's exit code. It is negative if a signal ended the script."""
    started_at: Timestamp | None
    finished_at: Timestamp | None
    error: Notice | None
    cpu_seconds: float | None
    max_rss_bytes: int | None
    progress: Progress | None = None
    """The last progress that the script reported."""
    values: dict[str, Any] = Field(default_factory=dict)
    """The values that it reported. They appear when the attempt ends."""


class Approval(Output):
    approved: bool
    by: str
    at: Timestamp


class RunStep(Output):
    name: str
    status: StepStatus
    values: dict[str, Any] = Field(default_factory=dict)
    """What the step reported. With several tasks, each name has a list with an item for each."""
    needs: list[str] = Field(default_factory=list)
    reason: Notice | None = None
    """Why it did not run or did not succeed."""
    ready_at: Timestamp | None = None
    """When the steps that it needs had ended."""
    started_at: Timestamp | None = None
    finished_at: Timestamp | None = None
    approval: Approval | None = None
    description: str | None = None
    """That of a step with `approval`, for the person who must answer."""
    kept_from: int | None = None
    """The earlier run in which it succeeded, if this rerun only kept its values."""


class RunCall(Output):
    key: str
    args: list[Any] | None = None
    """Lists of runs leave out the arguments."""
    kwargs: dict[str, Any] | None = None


class Run(Output):
    id: int
    job: str = Field(examples=["nightly-backup"])
    """The job's name when the run was created."""
    job_id: str
    job_version: int
    team: str | None = None
    """The team that its job has now."""
    trigger: Trigger | str = Field(union_mode="left_to_right")
    due_at: Timestamp
    due_until: Timestamp | None
    """The last due time that this record covers: `due_at`, unless it covers a stretch."""
    due_count: int | None
    """How many due times it covers; null above 1,000."""
    started_at: Timestamp | None
    """When the script really started."""
    finished_at: Timestamp | None
    status: Status
    reason: Notice | None
    """Why it did not run or did not succeed, or what it waits for."""
    params: dict[str, str]
    started_by: str | None
    parent_id: int | None
    """The run that this one repeats or follows."""
    follow_up_ids: Annotated[list[int], BeforeValidator(lambda ids: ids or [])] = Field(
        default_factory=list
    )
    """The runs that its end started."""
    attempts: list[Attempt]
    """The run's attempts, oldest first."""
    progress: Progress | None = None
    """The progress of its running attempts, added up."""
    values: dict[str, Any] = Field(default_factory=dict)
    """The values of each task's last attempt. Where names repeat, the highest task counts."""
    steps: list[RunStep] = Field(default_factory=list)
    """The steps of a workflow, each after those that it needs."""
    call: RunCall | None = None
    """The call that it came from."""
    moved_from: list[Timestamp] = Field(default_factory=list)
    """The due times in a blackout that `on_blackout` has moved to this one."""

    @property
    def active(self) -> bool:
        return self.status in ACTIVE


class Explanation(Notice):
    run: Run | None
    """The run that the answer is about, if there is one."""
