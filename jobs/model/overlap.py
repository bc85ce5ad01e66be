"""What becomes of new due times while a job has active runs."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from jobs.messages import Message
from jobs.model import limits, reasons
from jobs.model.policies import Overlap


class Activity(NamedTuple):
    """A job's runs that are queued, running or waiting to retry."""

    runs: int = 0
    waiting: int = 0
    oldest_run: int | None = None
    busy_nodes: Mapping[str, int] = {}
    """Where only some of a new run's nodes are busy: the run that each of them still has."""


class Admission(NamedTuple):
    admitted: Sequence[datetime]
    skipped: Sequence[datetime] = ()
    reason: Message | None = None


def admit(overlap: Overlap, times: Sequence[datetime], activity: Activity) -> Admission:
    match overlap:
        case Overlap.REPLACE:
            return Admission(times[-1:], times[:-1], reasons.REPLACED)
        case Overlap.SKIP:
            room = 0 if activity.runs else 1
            if len(times) <= room:
                return Admission(times)
            return Admission(times[:room], times[room:], reasons.still_running(activity.oldest_run))
        case Overlap.QUEUE | Overlap.ALLOW:
            room = max(limits.WAITING_RUNS - activity.waiting, 0)
            return Admission(times[:room], times[room:], reasons.QUEUE_FULL)
