"""Reads a date or time as people write it, and never guesses a part of it."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from typing import NamedTuple

from dateutil import parser

from jobs.errors import BadValueError
from jobs.messages import excerpt, message

_LONGEST = 80
# dateutil fills in what a text lacks. These two differ in each part, which shows what that was.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))  # noqa: DTZ001
_YEAR_FIRST = re.compile(r"\d{4}\W+(\d+)")
_TIME_OF_DAY = re.compile(r"\d:\d\d|(?<![\d.,])\d+ ?[AP]M")
# A number could be seconds or milliseconds, and dateutil takes UTC+3 for three hours behind UTC.
_MISREAD = re.compile(r"\d{5}|(?:UTC|GMT|Z) *[+-]")
_WORD = re.compile(r"[A-Z]+")
_NAMES = parser.parserinfo()


class WrittenTime(NamedTuple):
    moment: datetime
    is_bare_date: bool


def read_time(value: object) -> WrittenTime:
    written = value.isoformat() if isinstance(value, date) else value
    text = written.strip().upper() if isinstance(written, str) else ""
    with suppress(ValueError):
        return WrittenTime(datetime.fromisoformat(text), len(text) <= len("2027-01-31"))
    try:
        first, second = (_read_freely(text, day_first=each) for each in (False, True))
    except (ValueError, ArithmeticError):
        raise BadValueError(
            message(
                "bad_time",
                "“{value}” is not a time. Write it like 2027-01-31 09:30 or "
                "2027-01-31T09:30:00+01:00.",
                value=excerpt(value),
            )
        ) from None
    if first != second:
        raise BadValueError(
            message(
                "ambiguous_date",
                "“{value}” could be {first} or {second}. Write the one that you mean.",
                value=excerpt(value),
                first=first.moment.date().isoformat(),
                second=second.moment.date().isoformat(),
            )
        )
    return first


def _read_freely(text: str, *, day_first: bool) -> WrittenTime:
    if len(text) > _LONGEST or _MISREAD.search(text):
        raise ValueError(text)
    year_first = _YEAR_FIRST.match(text)
    moment, other = (
        parser.parse(text, default=default, dayfirst=day_first and not year_first, tzinfos=_zone)
        for default in _DEFAULTS
    )
    is_bare_date = moment.hour != other.hour
    weekdays = {_NAMES.weekday(word) for word in _WORD.findall(text)}
    if (
        moment.date() != other.date()
        or str(moment.year) not in text
        or (year_first and int(year_first[1]) != moment.month)
        or not (is_bare_date or _TIME_OF_DAY.search(text))
        or not weekdays <= {None, moment.weekday()}
    ):
        raise ValueError(text)
    return WrittenTime(moment, is_bare_date)


def _zone(name: str | None, offset: int | None) -> timezone | None:
    """Refuse an abbreviation such as CST, which stands for several zones."""
    if name and offset is None:
        raise ValueError(name)
    return None if offset is None else timezone(timedelta(seconds=offset))
