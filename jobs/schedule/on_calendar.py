"""Expressions as systemd's OnCalendar takes them. `systemd-analyze calendar` is the authority."""

import re
from bisect import bisect_right
from calendar import monthrange
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from jobclock.cron_text import write_field, write_weekdays
from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.schedule.zones import find_zone

PREFIX = "OnCalendar="
MICROSECONDS = 1_000_000

_SHORTHANDS = {
    "minutely": "*:*:00",
    "hourly": "*:00:00",
    "daily": "00:00",
    "weekly": "Mon",
    "monthly": "*-01",
    "quarterly": "01,04,07,10-01",
    **dict.fromkeys(["semiannually", "semi-annually", "biannually", "bi-annually"], "01,07-01"),
    **dict.fromkeys(["yearly", "annually", "anually"], "01-01"),
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
_TERM = re.compile(rf"({_NUMBER})(?:\.\.({_NUMBER}))?(?:/({_NUMBER}))?")
_DATE = re.compile(r"(?:([^-~]+)-)?([^-~]+)([-~])([^-~]+)")


class _Field(NamedTuple):
    low: int
    high: int
    unit: int = 1


_YEAR, _MONTH, _DAY, _FROM_THE_END = _Field(1970, 2199), _Field(1, 12), _Field(1, 31), _Field(1, 28)
_HOUR, _MINUTE = _Field(0, 23), _Field(0, 59)
_SECOND = _Field(0, 60 * MICROSECONDS - 1, MICROSECONDS)


@dataclass(frozen=True)
class CalendarEvent:
    """Each field has its values in order."""

    weekdays: Sequence[int]
    """Monday is 0."""
    years: Sequence[int]
    months: Sequence[int]
    days: Sequence[int]
    """-1 is the last day of a month."""
    hours: Sequence[int]
    minutes: Sequence[int]
    microseconds: Sequence[int]
    timezone: str | None

    @property
    def every_year(self) -> bool:
        return len(self.years) == _YEAR.high - _YEAR.low + 1

    def as_cron(self) -> str | None:
        """Return the expression that matches the same wall times with `cron_days: both`, if any."""
        has_fractions = any(count % MICROSECONDS for count in self.microseconds)
        if has_fractions or not self.every_year or self.days[0] < -1:
            return None
        fields = (
            write_field({count // MICROSECONDS for count in self.microseconds}, 0, 59),
            write_field(set(self.minutes), 0, 59),
            write_field(set(self.hours), 0, 23),
            "L" if self.days[0] == -1 else write_field(set(self.days), 1, 31),
            write_field(set(self.months), 1, 12),
            write_weekdays(set(self.weekdays)),
        )
        return " ".join(fields).removeprefix("0 ")

    def wall_times(self, after: datetime) -> Iterator[datetime]:
        for day in self._dates(after.date()):
            midnight = datetime.combine(day, time())
            for hour in self.hours:
                for minute in self.minutes if (day, hour) >= (after.date(), after.hour) else ():
                    start = midnight.replace(hour=hour, minute=minute)
                    passed = bisect_right(self.microseconds, (after - start) / timedelta.resolution)
                    for count in self.microseconds[passed:]:
                        yield start + timedelta(microseconds=count)

    def _dates(self, first: date) -> Iterator[date]:
        for year in self.years[bisect_right(self.years, first.year - 1) :]:
            for month in self.months:
                length = monthrange(year, month)[1]
                for number in self.days if (year, month) >= (first.year, first.month) else ():
                    if number <= length:
                        day = date(year, month, number if number > 0 else length + 1 + number)
                        if day >= first and day.weekday() in self.weekdays:
                            yield day


def is_on_calendar(expression: str) -> bool:
    return expression.startswith(PREFIX)


@lru_cache(maxsize=1024)
def parse_on_calendar(expression: str) -> CalendarEvent:
    text = expression.removeprefix(PREFIX).strip()
    try:
        return _event(text.split())
    except BadValueError:
        raise
    except (ValueError, LookupError, OverflowError):
        raise BadValueError(
            message(
                "bad_on_calendar",
                "“{value}” is not a time that OnCalendar takes. Write it like Mon..Fri 09:30.",
                value=excerpt(text),
            )
        ) from None


def _event(words: list[str]) -> CalendarEvent:
    zone = find_zone(words.pop()).key if len(words) > 1 and words[-1][0].isalpha() else None
    if len(words) == 1 and (meant := _SHORTHANDS.get(words[0].lower())):
        words = [meant]
    if words[0].startswith("@"):
        moment = datetime.fromtimestamp(int(words.pop(0)[1:]), UTC)
        words, zone = [f"{moment:%Y-%m-%d}", f"{moment:%H:%M:%S}", *words], "UTC"
    weekdays = _weekdays(words.pop(0)) if words[0][0].isalpha() else range(7)
    written = _DATE.fullmatch(words.pop(0) if words and ":" not in words[0] else "*-*")
    clock = (words.pop(0) if words else "0:0").split(":")
    if words or not written or len(clock) not in (2, 3):
        raise ValueError(words)
    year, month, separator, day = written.groups("*")
    hour, minute, second = [*clock, "0"][:3]
    counts_back = separator == "~" and day != "*"
    return CalendarEvent(
        weekdays=weekdays,
        years=_values(re.sub(r"(?<![0-9/])0*([0-9]{1,2})(?![0-9])", _whole_year, year), _YEAR),
        months=_values(month, _MONTH),
        days=[-n for n in _values(day, _FROM_THE_END)[::-1]] if counts_back else _values(day, _DAY),
        hours=_values(hour, _HOUR),
        minutes=_values(minute, _MINUTE),
        microseconds=_values(second, _SECOND),
        timezone=zone,
    )


def _whole_year(short: re.Match[str]) -> str:
    return str(int(short[1]) + (2000 if int(short[1]) < 70 else 1900))


def _weekdays(text: str) -> list[int]:
    days: set[int] = set()
    for term in text.lower().removesuffix(",").split(","):
        names = re.split(r"\.\.|-", term, maxsplit=1)
        ends = [[name in (each, each[:3]) for each in _WEEKDAYS].index(True) for name in names]
        if ends[0] > ends[-1]:
            raise ValueError(term)
        days.update(range(ends[0], ends[-1] + 1))
    return sorted(days)


def _values(text: str, field: _Field) -> list[int]:
    if text == "*":
        return list(range(field.low, field.high + 1, field.unit))
    values: set[int] = set()
    for term in text.split(","):
        match = _TERM.fullmatch(term)
        if not match:
            raise ValueError(term)
        start, stop, step = (_amount(part, field) if part else None for part in match.groups())
        if start is None or step == 0 or not field.low <= start <= field.high:
            raise ValueError(term)
        if stop is not None and not start <= stop <= field.high:
            raise ValueError(term)
        if step and step < field.unit:
            raise BadValueError(message("interval_too_short", "The shortest interval is 1 second."))
        if stop is not None:
            values.update(range(start, stop + 1, step or field.unit))
        elif step and field is _FROM_THE_END:  # It repeats towards the end of the month.
            values.update(range(start, 0, -step))
        else:
            values.update(range(start, field.high + 1, step) if step else [start])
    return sorted(values)


def _amount(text: str, field: _Field) -> int:
    if field.unit == 1:
        return int(text)
    return int((Decimal(text) * field.unit).to_integral_value(ROUND_HALF_UP))
