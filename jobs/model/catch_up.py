"""Which of a job's past due times run, and which are missed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple, Self

from jobs.model import limits
from jobs.model.policies import CatchUp
from jobs.model.rules import Rules
from jobs.schedule.triggers import TICK, Schedule

MERELY_LATE = timedelta(seconds=60)
_MOST_COUNTED = 1000


class Stretch(NamedTuple):
    """Consecutive due times that share one record."""

    first: datetime
    last: datetime
    size: int | None

    @classmethod
    def of(cls, times: Sequence[datetime]) -> Self:
        return cls(times[0], times[-1], len(times))


@dataclass(frozen=True)
class DueTimes:
    missed: Stretch | None
    to_run: list[datetime]
    backlog: bool
    """`to_run` holds old times that must all run, one at a time."""
    next_run_at: datetime | None


def due_times(rules: Rules, first: datetime, *, now: datetime) -> DueTimes:
    """Sort out every due time from `first` to `now`, in bounded time however many there are."""
    schedule, too_old = rules.schedule, now - MERELY_LATE
    late = []
    upcoming = first if first > too_old else schedule.next_after(too_old)
    while upcoming and upcoming <= now:
        late.append(upcoming)
        upcoming = schedule.next_after(upcoming)
    if first > too_old:
        return DueTimes(None, late, False, upcoming)

    wanted = {
        CatchUp.NONE: 0,
        CatchUp.LATEST: 0 if late else 1,
        CatchUp.ALL: limits.WAITING_RUNS - len(late),
    }[rules.catch_up]
    window_start = max(first, now - rules.catch_up_window) - TICK
    caught_up = schedule.last_times(window_start, too_old, wanted) if wanted > 0 else []
    missed = _stretch(schedule, first, until=caught_up[0] - TICK if caught_up else too_old)
    backlog = bool(caught_up) and rules.catch_up is CatchUp.ALL
    return DueTimes(missed, caught_up + late, backlog, upcoming)


def _stretch(schedule: Schedule, first: datetime, *, until: datetime) -> Stretch | None:
    if first > until:
        return None
    times = [first, *islice(schedule.times_between(first, until), _MOST_COUNTED)]
    if len(times) <= _MOST_COUNTED:
        return Stretch.of(times)
    return Stretch(first, schedule.last_times(first, until, 1)[0], None)
