"""What a committed transaction tells the rest of its process."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from jobs.messages import Message
from jobs.model.run import Status
from jobs.rules.run_state import AttemptState


class Signal(StrEnum):
    """A hint to look at the database now. It reaches other nodes too, if it can."""

    SCHEDULES = "schedules"
    QUEUE = "queue"
    STOPS = "stops"
    TOGETHER = "gangs"  # Nodes of release 0.1.0 send and listen for this word.
    ALERTS = "alerts"
    BACKFILLS = "backfills"
    RUN_TIMEOUTS = "run_timeouts"
    CALLS = "calls"
    PINGS = "pings"


class RunEnded(NamedTuple):
    run_id: int
    job_id: str
    job: str
    status: Status
    reason: Message | None
    due_at: datetime
    started_at: datetime | None
    finished_at: datetime


class RetryPlanned(NamedTuple):
    job: str
    failed: AttemptState
    ready_at: datetime


class ApprovalWanted(NamedTuple):
    run_id: int
    job_id: str
    job: str
    step: str


class JobPausedByFault(NamedTuple):
    job: str
    reason: Message


class JobUnreadable(NamedTuple):
    job: str
    cause: Message


class CommitsLost(NamedTuple):
    """The database no longer has what was written at some time from `since` to `until`."""

    since: datetime
    until: datetime
    last_lost_at: datetime
    """When the node that noticed began the last of its commits that is gone."""


class NodeLost(NamedTuple):
    name: str


Event = (
    Signal
    | RunEnded
    | RetryPlanned
    | ApprovalWanted
    | JobPausedByFault
    | JobUnreadable
    | CommitsLost
    | NodeLost
)
