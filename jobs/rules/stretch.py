"""Consecutive due times that did not run, and share one record."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple, Self

from jobs.messages import Message
from jobs.model.run import Status
from jobs.schedule.triggers import Times

_MOST_COUNTED = 1000


class Stretch(NamedTuple):
    first: datetime
    last: datetime
    size: int | None
    """It is None if there are too many due times to count."""

    @classmethod
    def of(cls, times: Sequence[datetime]) -> Self:
        return cls(times[0], times[-1], len(times))

    @classmethod
    def between(cls, schedule: Times, first: datetime | None, until: datetime) -> Self | None:
        """Return the due times from `first` up to `until`, in bounded time."""
        if first is None or first > until:
            return None
        times = [first, *islice(schedule.times_between(first, until), _MOST_COUNTED)]
        if len(times) <= _MOST_COUNTED:
            return cls.of(times)
        return cls(first, schedule.last_times(first, until, 1)[0], None)


class NotRun(NamedTuple):
    times: Stretch
    status: Status
    reason: Message | None
