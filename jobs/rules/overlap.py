"""What becomes of new due times while a job has active runs."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from jobs.messages import Message
from jobs.model import limits
from jobs.model.policies import Overlap
from jobs.rules import reasons


class Activity(NamedTuple):
    """A job's runs that are queued, running or waiting to retry."""

    runs: int = 0
    waiting: int = 0
    oldest_run: int | None = None
    oldest_running: int | None = None
    busy_nodes: Mapping[str, Message] = {}
    """Where only some of a new run's nodes are busy: why each of them skips it."""


class Admission(NamedTuple):
    admitted: Sequence[datetime]
    skipped: Sequence[datetime] = ()
    reason: Message | None = None


def admit(overlap: Overlap, times: Sequence[datetime], activity: Activity) -> Admission:
    match overlap:
        case Overlap.REPLACE:
            return Admission(times[-1:], times[:-1], reasons.REPLACED)
        case Overlap.SKIP:
            if activity.oldest_running:
                return Admission((), times, reasons.still_running(activity.oldest_running))
            if activity.oldest_run:
                return Admission((), times, reasons.still_waiting(activity.oldest_run))
            # Several times are planned at once only if the planner was away when they were due.
            return Admission(times[:1], times[1:], reasons.SERVICE_DOWN)
        case Overlap.QUEUE | Overlap.ALLOW:
            room = max(limits.WAITING_RUNS - activity.waiting, 0)
            return Admission(times[:room], times[room:], reasons.QUEUE_FULL)
