"""What is due in a span, across all jobs."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import Field, ValidationError

from jobs.errors import BadValueError
from jobs.model import limits
from jobs.model.base import Input, Output
from jobs.model.calendars import Blackouts, blackout_at
from jobs.model.fields import Instant, SearchText, Timestamp
from jobs.rules.job_rules import Rules, read_rules
from jobs.schedule.triggers import TICK

# The work that one forecast may do, and what each step costs of it.
_BUDGET = 400_000
_INTERVAL_STEP, _CRON_STEP, _READING_RULES = 1, 10, 20
_FURTHER_EXPRESSION = 50
_USUAL_CRON_LENGTH = 100
"""Each character beyond this length costs one."""


class ForecastQuery(Input):
    since: Instant | None = None
    """The default, and the earliest, is now."""
    until: Instant | None = None
    """The default is a day after `since`."""
    job: SearchText | None = None
    """An id or a name."""
    tag: SearchText | None = None
    limit: int = Field(100, ge=1, le=limits.PAGE_ITEMS)
    """How many due times to list. The counts cover all of them."""


class ForecastItem(Output):
    due_at: Timestamp
    job: str
    job_id: str
    usual_seconds: float | None
    """A moving average of the job's successful runs."""
    blackout: str | None
    """The calendar because of which it will be skipped."""


class ForecastMinute(Output):
    minute: Timestamp
    count: int


class Forecast(Output):
    since: Timestamp
    until: Timestamp
    complete: bool
    """If false, the span held too much to work out, and `until` is earlier than was asked."""
    total: int
    """How many runs will start, which leaves out those in a blackout."""
    minutes: list[ForecastMinute]
    """The same for each minute that has any."""
    items: list[ForecastItem]
    """The earliest due times."""


class Cohort(NamedTuple):
    """Jobs that have the same rules, and so the same due times."""

    rules: str
    jobs: int
    next_run_at: datetime


class Due(NamedTuple):
    at: datetime
    cohort: Cohort
    blackout: str | None


class Walk:
    """The due times of all cohorts in order, for as long as a fixed amount of work lasts."""

    def __init__(
        self,
        cohorts: Sequence[Cohort],
        calendars: Mapping[str, Blackouts],
        since: datetime,
        until: datetime,
        *,
        once_a_minute: bool = False,
    ) -> None:
        """With `once_a_minute`, a cohort's further due times in the same minute are left out."""
        self.until = until
        """Once the walk is over, all before this has been seen."""
        self._cohorts, self._calendars, self._since = cohorts, calendars, since
        self._rules: dict[int, Rules] = {}
        self._times: dict[int, Iterator[datetime]] = {}
        self._once_a_minute = once_a_minute
        self._budget = _BUDGET

    def __iter__(self) -> Iterator[Due]:
        coming = [(cohort.next_run_at, index) for index, cohort in enumerate(self._cohorts)]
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
                yield Due(time, self._cohorts[index], self._blackout(rules, time))
            if following:
                heapq.heappush(coming, (following, index))

    def _rules_of(self, index: int) -> Rules:
        if index not in self._rules:
            self._rules[index] = read_rules(self._cohorts[index].rules)
            self._budget -= _cost_of_reading(self._rules[index].schedule.cron)
        return self._rules[index]

    def _next(self, index: int, time: datetime) -> datetime | None:
        schedule = self._rules[index].schedule
        if self._once_a_minute and time >= self._since:
            time = time.replace(second=0, microsecond=0) + timedelta(minutes=1) - TICK
            self._times.pop(index, None)
        elif schedule.every and time >= self._since and not schedule.not_after:
            self._budget -= _INTERVAL_STEP
            return time + schedule.every
        self._budget -= _CRON_STEP
        if index not in self._times:
            # The search is kept, so that a far-off time is not looked for again at every step.
            self._times[index] = schedule.times_after(max(time, self._since - TICK))
        return next(self._times[index], None)

    def _blackout(self, rules: Rules, time: datetime) -> str | None:
        if not rules.blackouts:
            return None
        known = (self._calendars[name] for name in rules.blackouts if name in self._calendars)
        self._budget -= sum(1 + len(each.ranges) + len(each.weekly) for each in known)
        return blackout_at(time, rules.schedule.zone, rules.blackouts, self._calendars)


def _cost_of_reading(expressions: Sequence[str]) -> int:
    further_characters = max(sum(map(len, expressions)) - _USUAL_CRON_LENGTH, 0)
    return _READING_RULES + _FURTHER_EXPRESSION * len(expressions[1:]) + further_characters
