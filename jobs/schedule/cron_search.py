"""Finds the wall-clock times that match any of several cron expressions, in one search.

cronsim says which values and which days an expression matches. Its own search takes one
expression and tries one second, minute or day after another, so a job with a hundred rare
expressions would hold up the planner.
"""

from bisect import bisect_left
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import MAXYEAR, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from cronsim.cronsim import CronSim, Field

SEARCHED_YEARS = 50
"""The rarest date that exists, such as a Monday on 29 February, comes again within 40 years."""

_Table = tuple[tuple[int, int], ...]
"""A field's values in order, each with one bit for every expression that matches it."""
_Layout = tuple[int, int]
"""A month's first weekday and its length, which together decide which of its days match."""

_EVERY_EXPRESSION = -1
_MONTH_WITH_LAYOUT = {
    monthrange(year, month): (year, month) for year in range(2000, 2028) for month in range(1, 13)
}


class _DayFields(NamedTuple):
    day: str
    weekday: str
    either: bool


class CronSearch:
    def __init__(self, expressions: Iterable[tuple[Sequence[str], bool]]) -> None:
        """Each expression is its six plain fields, and whether either day field is enough."""
        fields, either_day = zip(*expressions, strict=True)
        seconds, minutes, hours, days, months, weekdays = zip(*fields, strict=True)
        self._seconds = _field_table(Field.SECOND, seconds)
        self._minutes = _field_table(Field.MINUTE, minutes)
        self._hours = _field_table(Field.HOUR, hours)
        self._months = _field_table(Field.MONTH, months)
        self._day_fields = tuple(map(_DayFields, days, weekdays, either_day))

    def times_after(self, after: datetime) -> Iterator[datetime]:
        start = after + timedelta(seconds=1)
        for day, on_day in self._days_from(start.date()):
            is_first_day = day == start.date()
            for hour, in_hour in _matches(self._hours, on_day, start.hour if is_first_day else 0):
                is_first_hour = is_first_day and hour == start.hour
                lowest = start.minute if is_first_hour else 0
                for minute, in_minute in _matches(self._minutes, in_hour, lowest):
                    lowest = start.second if is_first_hour and minute == start.minute else 0
                    for second, _ in _matches(self._seconds, in_minute, lowest):
                        yield datetime(day.year, day.month, day.day, hour, minute, second)  # noqa: DTZ001

    def _days_from(self, start: date) -> Iterator[tuple[date, int]]:
        # Python's last year is left out, because a zone's offset could lead past its end.
        for year in range(start.year, min(start.year + SEARCHED_YEARS + 1, MAXYEAR)):
            lowest = start.month if year == start.year else 1
            for month, in_month in _matches(self._months, _EVERY_EXPRESSION, lowest):
                days = _day_table(self._day_fields, monthrange(year, month))
                lowest = start.day if (year, month) == (start.year, start.month) else 1
                for day, on_day in _matches(days, in_month, lowest):
                    yield date(year, month, day), on_day


def _matches(table: _Table, expressions: int, lowest: int) -> Iterator[tuple[int, int]]:
    """Yield each value from `lowest` on that some of `expressions` match, and which of them do.

    A set of expressions is a number with one bit for each.
    """
    for value, matching in table[bisect_left(table, (lowest,)) :]:
        if both := matching & expressions:
            yield value, both


@lru_cache(maxsize=1024)
def _field_table(field: Field, texts: tuple[str, ...]) -> _Table:
    return _table([each for each in field.parse(text) if isinstance(each, int)] for text in texts)


@lru_cache(maxsize=1024)
def _day_table(expressions: tuple[_DayFields, ...], layout: _Layout) -> _Table:
    return _table(_matching_days(fields, layout) for fields in expressions)


@lru_cache(maxsize=4096)
def _matching_days(fields: _DayFields, layout: _Layout) -> tuple[int, ...]:
    year, month = _MONTH_WITH_LAYOUT[layout]
    matches = _day_matcher(fields).match_day
    return tuple(day for day in range(1, layout[1] + 1) if matches(date(year, month, day)))


@lru_cache(maxsize=128)
def _day_matcher(fields: _DayFields) -> CronSim:
    matcher = CronSim(f"0 0 {fields.day} * {fields.weekday}", datetime.min)  # noqa: DTZ901
    matcher.day_and = not fields.either
    return matcher


def _table(values_of_each: Iterable[Iterable[int]]) -> _Table:
    table: dict[int, int] = defaultdict(int)
    for index, values in enumerate(values_of_each):
        for value in values:
            table[value] |= 1 << index
    return tuple(sorted(table.items()))
