"""Which of a job's past due times run, and which are missed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple, Self

from jobs.model import limits
from jobs.model.calendars import Blackouts, blackout_at
from jobs.model.policies import CatchUp
from jobs.rules.job_rules import Rules
from jobs.schedule.triggers import TICK, Schedule

MERELY_LATE = timedelta(seconds=60)
_MOST_COUNTED = 1000
_MOST_BLACKOUTS = 400  # More than a year of them, at one a day.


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
    """Some of them may be in a blackout."""
    backlog: bool
    """`to_run` holds old times that must all run, one at a time."""
    next_run_at: datetime | None
    blacked_out: Stretch | None = None
    """Old times after the one that is caught up, all of which are in a blackout."""


def due_times(
    rules: Rules, first: datetime, *, now: datetime, calendars: Mapping[str, Blackouts]
) -> DueTimes:
    """Sort out every due time from `first` to `now`, in bounded time however many there are."""
    schedule, too_old = rules.schedule, now - MERELY_LATE
    late = []
    upcoming = first if first > too_old else schedule.next_after(too_old)
    while upcoming and upcoming <= now:
        late.append(upcoming)
        upcoming = schedule.next_after(upcoming)
    if first > too_old:
        return DueTimes(None, late, False, upcoming)

    window_start = max(first, now - rules.catch_up_window) - TICK
    caught_up, blacked_out = [], None
    if rules.catch_up is CatchUp.ALL and len(late) < limits.WAITING_RUNS:
        caught_up = schedule.last_times(window_start, too_old, limits.WAITING_RUNS - len(late))
    elif rules.catch_up is CatchUp.LATEST and all(
        blackout_at(time, schedule.zone, rules.blackouts, calendars) for time in late
    ):
        if latest := _latest_open_time(rules, calendars, window_start, too_old):
            caught_up = [latest]
            blacked_out = _stretch(schedule, schedule.next_after(latest), until=too_old)
        elif not late:  # Its record then names the calendar.
            caught_up = schedule.last_times(window_start, too_old, 1)
    missed = _stretch(schedule, first, until=caught_up[0] - TICK if caught_up else too_old)
    backlog = bool(caught_up) and rules.catch_up is CatchUp.ALL
    return DueTimes(missed, caught_up + late, backlog, upcoming, blacked_out)


def _latest_open_time(
    rules: Rules, calendars: Mapping[str, Blackouts], after: datetime, until: datetime
) -> datetime | None:
    """It steps back over a whole blackout at once, since one can hold millions of due times."""
    schedule = rules.schedule
    for _ in range(_MOST_BLACKOUTS):
        found = schedule.last_times(after, until, 1) if after < until else []
        name = found and blackout_at(found[0], schedule.zone, rules.blackouts, calendars)
        if not name:
            return next(iter(found), None)
        until = calendars[name].began(found[0].astimezone(schedule.zone)) - TICK
    return None


def _stretch(schedule: Schedule, first: datetime | None, *, until: datetime) -> Stretch | None:
    if first is None or first > until:
        return None
    times = [first, *islice(schedule.times_between(first, until), _MOST_COUNTED)]
    if len(times) <= _MOST_COUNTED:
        return Stretch.of(times)
    return Stretch(first, schedule.last_times(first, until, 1)[0], None)
