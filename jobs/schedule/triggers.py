"""A job's schedule as APScheduler triggers, and the questions that we ask of it."""

import heapq
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import groupby, islice, takewhile
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.date import DateTrigger
from apscheduler.triggers.interval import IntervalTrigger

from jobs.schedule.cron import Cron, event_of, parse_cron, search_of
from jobs.schedule.on_calendar import CalendarEvent, is_on_calendar, parse_on_calendar
from jobs.schedule.zones import find_zone, next_first_shown, next_fixed_time, next_on_the_clock

TICK = timedelta(microseconds=1)


class DebianCronTrigger(BaseTrigger):  # type: ignore[misc]
    """Stands in for APScheduler's CronTrigger, whose weekday, day and DST rules are not cron's."""

    def __init__(self, crons: Sequence[Cron], zone: ZoneInfo) -> None:
        """The expressions must be all fixed-time, or none of them."""
        self._search = search_of(crons)
        self._next_time = next_fixed_time if crons[0].fixed_time else next_on_the_clock
        self._zone = zone

    def get_next_fire_time(
        self, previous_fire_time: datetime | None, now: datetime
    ) -> datetime | None:
        # Times stay in UTC: Python compares times of one zone by the wall clock, so merging would
        # misorder a repeated hour.
        after = (
            previous_fire_time.astimezone(UTC) if previous_fire_time else now.astimezone(UTC) - TICK
        )
        return self._next_time(self._search.times_after, self._zone, after)


class OnCalendarTrigger(BaseTrigger):  # type: ignore[misc]
    def __init__(self, event: CalendarEvent, zone: ZoneInfo) -> None:
        self._event = event
        self._zone = find_zone(event.timezone) if event.timezone else zone

    def get_next_fire_time(
        self, previous_fire_time: datetime | None, now: datetime
    ) -> datetime | None:
        return next_first_shown(
            self._event.wall_times, self._zone, previous_fire_time or now - TICK
        )


class Times(ABC):
    """Due times in order, and the questions that can be asked of any such series."""

    @abstractmethod
    def times_after(self, moment: datetime) -> Iterator[datetime]: ...

    def next_after(self, moment: datetime) -> datetime | None:
        """Return the first due time strictly after `moment`, in UTC."""
        return next(self.times_after(moment), None)

    def times_between(self, after: datetime, until: datetime) -> Iterator[datetime]:
        return takewhile(lambda time: time <= until, self.times_after(after))

    def last_times(self, after: datetime, until: datetime, count: int) -> list[datetime]:
        """Return the last `count` of `times_between`, oldest first, without walking them all."""
        start, too_late = after, until
        while too_late - start > timedelta(seconds=1):
            middle = start + (too_late - start) / 2
            found = list(islice(self.times_between(middle, until), count + 1))
            if len(found) == count:
                return found
            start, too_late = (middle, too_late) if len(found) > count else (start, middle)
        return list(deque(self.times_between(start, until), maxlen=count))


@dataclass(frozen=True)
class Schedule(Times):
    """Everything that decides a job's due times. With no cron, every or at, there are none."""

    timezone: str = "UTC"
    cron: tuple[str, ...] = ()
    both_days: bool = False
    seed: str = ""
    every: timedelta | None = None
    anchor: datetime | None = None
    at: datetime | None = None
    not_before: datetime | None = None
    not_after: datetime | None = None
    offset: timedelta = timedelta()
    """Each time comes this much later. It is the job's share of its `jitter`."""

    @property
    def zone(self) -> ZoneInfo:
        return find_zone(self.timezone)

    @cached_property
    def events(self) -> frozenset[str]:
        """Return those of `@reboot` and `@start` that the schedule has."""
        return frozenset(filter(None, map(event_of, self.cron)))

    @cached_property
    def crons(self) -> list[Cron]:
        timed = (text for text in self.cron if not (event_of(text) or is_on_calendar(text)))
        return [parse_cron(text, self.seed, both_days=self.both_days) for text in timed]

    @cached_property
    def calendar_events(self) -> list[CalendarEvent]:
        return [parse_on_calendar(text) for text in self.cron if is_on_calendar(text)]

    @cached_property
    def triggers(self) -> list[BaseTrigger]:
        if self.every:
            seconds = self.every.total_seconds()
            return [IntervalTrigger(seconds=seconds, start_date=self.anchor, timezone=UTC)]
        if self.at:
            return [DateTrigger(self.at, timezone=UTC)]
        fixed = [cron for cron in self.crons if cron.fixed_time]
        others = [cron for cron in self.crons if not cron.fixed_time]
        return [
            *(DebianCronTrigger(crons, self.zone) for crons in (fixed, others) if crons),
            *(OnCalendarTrigger(event, self.zone) for event in self.calendar_events),
        ]

    def is_open_at(self, moment: datetime) -> bool:
        return (self.not_before or moment) <= moment <= (self.not_after or moment)

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        # APScheduler's OrTrigger would search for a far-off time again at every step.
        merged = heapq.merge(*(self._times_of(trigger, moment) for trigger in self.triggers))
        for time, _ in groupby(merged):
            yield time

    def _times_of(self, trigger: BaseTrigger, after: datetime) -> Iterator[datetime]:
        earliest = after.astimezone(UTC) - self.offset + TICK
        if self.not_before:
            earliest = max(earliest, self.not_before.astimezone(UTC))
        while found := trigger.get_next_fire_time(None, earliest):
            found = found.astimezone(UTC)
            # DateTrigger offers its time even when that has passed.
            if found < earliest or (self.not_after and found + self.offset > self.not_after):
                return
            yield found + self.offset
            earliest = found + TICK
