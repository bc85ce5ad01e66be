"""Decides which due times a job's calendars black out."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import Self

from pydantic import Field, InstanceOf

from jobs.messages import Message
from jobs.model import limits
from jobs.model.calendar_entries import Range, Window
from jobs.model.calendars import Blackouts, Calendar
from jobs.model.policies import OnBlackout
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.rules.job_rules import JobRules
from jobs.rules.moved_times import MovedTimes
from jobs.rules.stretch import NotRun, Stretch
from jobs.schedule.triggers import TICK, Schedule, Times

_MOST_STEPS = 400  # That is more than a year of blackouts, at one a day.
_MOST_COMPARISONS = 20_000
_DAY = timedelta(days=1)


class UnreadableCalendar(Calendar):
    """Nobody knows which times it was meant to black out, so it blacks out all of them."""

    cause: InstanceOf[Message] = Field(exclude=True)

    def covers(self, local: datetime) -> bool:
        return True

    def ranges_near(self, day: date) -> Sequence[Range]:
        return ()

    def running_out(self, name: str, now: datetime) -> Message | None:
        return None

    def began(self, local: datetime) -> datetime:
        return datetime(limits.FIRST_YEAR, 1, 1, tzinfo=UTC)


class JobBlackouts:
    """The calendars that one job names, read in that job's time zone."""

    def __init__(
        self,
        schedule: Schedule,
        names: Iterable[str],
        known: Mapping[str, Blackouts],
        rule: OnBlackout = OnBlackout.SKIP,
    ) -> None:
        self._zone = schedule.zone
        self._calendars = {name: known[name] for name in names if name in known}
        calendars = list(self._calendars.values())
        self._is_unreadable = any(isinstance(each, UnreadableCalendar) for each in calendars)
        moves = calendars and rule is not OnBlackout.SKIP and not self._is_unreadable
        self._moved = MovedTimes(schedule, calendars, rule) if moves else None
        self.times: Times = self._moved or schedule
        """The job's due times, once those that can move have moved."""

    @classmethod
    def of(cls, rules: JobRules, known: Mapping[str, Blackouts]) -> Self:
        return cls(rules.schedule, rules.blackouts, known, rules.on_blackout)

    def destination_of(self, written: datetime) -> datetime:
        return self._moved.destination_of(written) if self._moved else written

    def sources_of(self, due_at: datetime) -> list[datetime]:
        return self._moved.sources_of(due_at) if self._moved else [due_at]

    def moves_to(self, times: Iterable[datetime]) -> dict[datetime, list[datetime]]:
        """Return, for each of the times that others have moved to, those others."""
        if not self._moved:
            return {}
        found = {time: [each for each in self.sources_of(time) if each != time] for time in times}
        return {time: others for time, others in found.items() if others}

    @property
    def spans(self) -> int:
        """Each time is compared with this many ranges and weekly windows."""
        return sum(len(each.ranges) + len(each.weekly) for each in self._calendars.values())

    def calendar_at(self, time: datetime) -> str | None:
        """Return the name of the first calendar that blacks out `time`."""
        if not self._calendars:
            return None
        local = time.astimezone(self._zone)
        return next((name for name, each in self._calendars.items() if each.covers(local)), None)

    def reason_at(self, time: datetime) -> Message | None:
        name = self.calendar_at(time)
        if name is None:
            return None
        calendar = self._calendars[name]
        return (
            calendar.cause if isinstance(calendar, UnreadableCalendar) else reasons.blackout(name)
        )

    def split(self, times: Iterable[datetime]) -> tuple[list[datetime], list[NotRun]]:
        """Return the times that may run, and the records of those that are skipped."""
        open_times: list[datetime] = []
        skipped = []
        for reason, group in groupby(times, self.reason_at):
            if reason:
                skipped.append(NotRun(Stretch.of(list(group)), Status.SKIPPED, reason))
            else:
                open_times += group
        return open_times, skipped

    def latest_open_time(self, after: datetime, until: datetime) -> datetime | None:
        """Return the last due time in that span which is not blacked out."""
        for _ in range(_MOST_STEPS):
            found = self.times.last_times(after, until, 1) if after < until else []
            name = self.calendar_at(found[0]) if found else None
            if name is None:
                return next(iter(found), None)
            # It steps over a whole blackout at once, since one can hold millions of due times.
            until = self._calendars[name].began(found[0].astimezone(self._zone)) - TICK
        return None

    def first_open_time(self, due_at: datetime) -> datetime | None:
        """Return this due time or the first later one that is not blacked out, if one is near."""
        if self._is_unreadable:
            return None
        time: datetime | None = due_at
        for _ in range(min(_MOST_STEPS, 2 + _MOST_COMPARISONS // (self.spans + 1))):
            if time is None or (name := self.calendar_at(time)) is None:
                return time
            end = _covered_until(self._calendars[name], time.astimezone(self._zone))
            time = self.times.next_after(end - TICK)
        return None


def _covered_until(calendar: Blackouts, local: datetime) -> datetime:
    """Return an instant up to which all is blacked out from `local`, which must be covered."""
    wall, instant = local.replace(tzinfo=None), local.astimezone(UTC)
    since_midnight = wall - datetime.combine(wall.date(), datetime.min.time())
    lengths = [_left_of(each, since_midnight) for each in calendar.weekly if each.covers(local)]
    lengths += [
        each.end - (instant if each.end.tzinfo else wall)
        for each in calendar.ranges_near(local.date())
        if each.covers(local)
    ]
    length = max(lengths, default=_DAY - since_midnight)
    # The lengths are by the wall clock, so a step must not pass a change of the zone's offset.
    while (
        length > TICK
        and (instant + length).astimezone(local.tzinfo).utcoffset() != local.utcoffset()
    ):
        length //= 2
    return instant + length


def _left_of(window: Window, since_midnight: timedelta) -> timedelta:
    hours, minutes = map(int, window.end.split(":"))
    return (timedelta(hours=hours, minutes=minutes) - since_midnight) % _DAY or _DAY
