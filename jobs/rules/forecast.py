"""Walks through the due times of many jobs in order, for a forecast."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from jobs.errors import BadValueError
from jobs.model.calendars import Blackouts
from jobs.model.forecast import Forecast, ForecastItem, ForecastMinute
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.job_rules import JobRules, read_rules
from jobs.schedule.triggers import TICK

# One forecast may do this much work, and each step costs a part of it.
_BUDGET = 400_000
_INTERVAL_STEP, _CRON_STEP, _READING_RULES = 1, 10, 20
_MOVED_STEP = 200
_FURTHER_EXPRESSION = 50
_USUAL_CRON_LENGTH = 100
"""Each character beyond this length costs one."""


class JobGroup(NamedTuple):
    """Jobs that have the same rules, and so the same due times."""

    rules: str
    jobs: int
    next_run_at: datetime


class Due(NamedTuple):
    at: datetime
    group: JobGroup
    blackout: str | None


class DueTimeWalk:
    """Gives the due times of all groups in order, until a fixed amount of work is spent."""

    def __init__(
        self,
        groups: Sequence[JobGroup],
        calendars: Mapping[str, Blackouts],
        since: datetime,
        until: datetime,
        *,
        once_a_minute: bool = False,
    ) -> None:
        """With `once_a_minute`, a group's further due times in the same minute are left out."""
        self._asked_until = until
        self.until = until
        """Once the walk is over, all before this has been seen."""
        self._groups, self._calendars, self._since = groups, calendars, since
        self._rules: dict[int, JobRules] = {}
        self._times: dict[int, Iterator[datetime]] = {}
        self._once_a_minute = once_a_minute
        self._budget = _BUDGET

    def __iter__(self) -> Iterator[Due]:
        coming = [(group.next_run_at, index) for index, group in enumerate(self._groups)]
        heapq.heapify(coming)
        while coming and coming[0][0] < self.until:
            time, index = heapq.heappop(coming)
            if self._budget <= 0:
                self.until = max(time, self._since)
                return
            try:
                rules = self._rules_of(index)
                following = self._next(index, time)
            except (BadValueError, ValidationError):  # The planner will pause these jobs.
                continue
            if time >= self._since:
                yield Due(time, self._groups[index], self._blackout(rules, time))
            if following:
                heapq.heappush(coming, (following, index))

    def answer(self, counts: Mapping[datetime, int], items: list[ForecastItem]) -> Forecast:
        """Call this once the walk is over, with the runs that it gave for each minute."""
        return Forecast(
            since=self._since,
            until=self.until,
            complete=self.until == self._asked_until,
            total=sum(counts.values()),
            minutes=[ForecastMinute(minute=at, count=count) for at, count in counts.items()],
            items=items,
        )

    def _rules_of(self, index: int) -> JobRules:
        if index not in self._rules:
            self._rules[index] = read_rules(self._groups[index].rules)
            self._budget -= _cost_of_reading(self._rules[index].schedule.cron)
        return self._rules[index]

    def _next(self, index: int, time: datetime) -> datetime | None:
        rules = self._rules[index]
        schedule = rules.schedule
        if self._once_a_minute and time >= self._since:
            time = time.replace(second=0, microsecond=0) + timedelta(minutes=1) - TICK
            self._times.pop(index, None)
        elif (
            schedule.every and time >= self._since and not (schedule.not_after or rules.moves_times)
        ):
            self._budget -= _INTERVAL_STEP
            return time + schedule.every
        self._budget -= _MOVED_STEP if rules.moves_times else _CRON_STEP
        if index not in self._times:
            # The search is kept, so that a far-off time is not looked for again at every step.
            times = JobBlackouts.of(rules, self._calendars).times if rules.moves_times else schedule
            self._times[index] = times.times_after(max(time, self._since - TICK))
        return next(self._times[index], None)

    def _blackout(self, rules: JobRules, time: datetime) -> str | None:
        if not rules.blackouts:
            return None
        blackouts = JobBlackouts(rules.schedule, rules.blackouts, self._calendars)
        self._budget -= len(rules.blackouts) + blackouts.spans
        return blackouts.calendar_at(time)


def _cost_of_reading(expressions: Sequence[str]) -> int:
    further_characters = max(sum(map(len, expressions)) - _USUAL_CRON_LENGTH, 0)
    return _READING_RULES + _FURTHER_EXPRESSION * len(expressions[1:]) + further_characters
