"""The due times of a job whose `on_blackout` moves them to the nearest open day."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from functools import cache

from jobs.model import limits
from jobs.model.calendars import Blackouts
from jobs.model.policies import OnBlackout
from jobs.schedule.triggers import TICK, Schedule, Times
from jobs.schedule.zones import first_instant

FURTHEST = timedelta(days=limits.MOVED_DAYS + 1)
"""No time moves as far as this, also across a clock change."""

_DAY = timedelta(days=1)


class MovedTimes(Times):
    """A time that finds no open day stays where it is, and is then skipped like any other."""

    def __init__(self, written: Schedule, calendars: Sequence[Blackouts], rule: OnBlackout) -> None:
        self._written, self._calendars, self._zone = written, calendars, written.zone
        self._step = _DAY if rule is OnBlackout.NEXT else -_DAY
        self._open_at = cache(self._find_open_at)
        self._moves_of = cache(self._find_moves_of)
        self._due_on = cache(self._find_due_on)

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        day = self._day_of(moment) - _DAY  # A gap at midnight can push a time into the next day.
        while True:
            due = self._due_on(day)
            for each in sorted(due):
                if each > moment:
                    yield (moment := each)
            day += _DAY
            if not due:
                nearest = self._written.next_after(self._start_of(day) - FURTHEST)
                if nearest is None:
                    return
                day = max(day, self._day_of(nearest - FURTHEST))

    def destination_of(self, written: datetime) -> datetime:
        return self._destination(written)[1]

    def sources_of(self, due_at: datetime) -> list[datetime]:
        """Return the schedule's times that are due at this instant, which may be one of them."""
        day = self._day_of(due_at)
        return sorted(each for d in (day - _DAY, day) for each in self._due_on(d).get(due_at, ()))

    def _find_due_on(self, day: date) -> Mapping[datetime, list[datetime]]:
        due = defaultdict(list)
        for distance in range(limits.MOVED_DAYS + 1):
            source = day - distance * self._step
            # No time moves past a day that is open all through.
            if distance and not any(each.touches(source) for each in self._calendars):
                break
            for written, (lands_on, instant) in self._moves_of(source).items():
                if lands_on == day:
                    due[instant].append(written)
        return dict(due)

    def _find_moves_of(self, day: date) -> dict[datetime, tuple[date, datetime]]:
        span = self._start_of(day) - TICK, self._start_of(day + _DAY) - TICK
        return {each: self._destination(each) for each in self._written.times_between(*span)}

    def _destination(self, written: datetime) -> tuple[date, datetime]:
        local = written.astimezone(self._zone)
        if any(each.covers(local) for each in self._calendars):
            for distance in range(1, limits.MOVED_DAYS + 1):
                wall = local.replace(tzinfo=None, fold=0) + distance * self._step
                if (instant := self._open_at(wall)) and self._written.is_open_at(instant):
                    return wall.date(), instant
        return local.date(), written

    def _find_open_at(self, wall: datetime) -> datetime | None:
        instant = first_instant(wall, self._zone)
        local = instant.astimezone(self._zone)
        return None if any(each.covers(local) for each in self._calendars) else instant

    def _start_of(self, day: date) -> datetime:
        return first_instant(datetime.combine(day, time()), self._zone)

    def _day_of(self, instant: datetime) -> date:
        return instant.astimezone(self._zone).date()
