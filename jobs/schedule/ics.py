"""The events of an iCalendar text, expanded only for the years that are asked for."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any

from dateutil.rrule import rrulestr

from jobs.errors import BadValueError
from jobs.messages import Message, excerpt, message, verbatim
from jobs.schedule.zones import find_zone

LAST_YEAR = 2100

_MOST_REPEATS = 1_000_000
_A_YEAR = {"DAILY": 366, "WEEKLY": 53, "MONTHLY": 12, "YEARLY": 1}
_WITHIN_A_DAY = ("BYHOUR", "BYMINUTE", "BYSECOND")
# The calendar repeats within 28 years, and dateutil gives up a search in the year 9999.
_LATE_YEAR = 9968

Span = tuple[date, date] | tuple[datetime, datetime]
"""Whole days or times, without the end."""


class Events:
    """`include` and `exclude` choose events by a text in their summary."""

    def __init__(self, text: str, include: Sequence[str], exclude: Sequence[str]) -> None:
        import icalendar
        import recurring_ical_events

        self._include, self._exclude = include, exclude
        self._lock = threading.Lock()  # The library keeps iterators between questions.
        with _errors_explained():
            if not text.lstrip().upper().startswith("BEGIN:VCALENDAR"):
                raise BadValueError(message("not_ics", "This is not an iCalendar file."))
            calendar: Any = icalendar.Calendar.from_ical(text.strip().encode())
            events = calendar.walk("VEVENT")
            _check(events)
            self._events = list(filter(self._counts, events))
            self._query = recurring_ical_events.of(calendar)
        if not self._events:
            raise BadValueError(message("ics_without_events", "No event of this file counts."))

    def in_year(self, year: int) -> list[Span]:
        """It includes those of the days around the year, which may be in it in another zone."""
        if year > LAST_YEAR:
            return []
        with self._lock, _errors_explained():
            found = self._query.between(date(year - 1, 12, 29), date(year + 1, 1, 4))
            return [(each.start, each.end) for each in found if self._counts(each)]

    @cached_property
    def last_day(self) -> date | None:
        """Return the day of the last event, or None if one repeats without end."""
        rules = [rule for event in self._events for rule in _rules_of(event)]
        if any("UNTIL" not in rule and "COUNT" not in rule for rule in rules):
            return None
        first = min(_day(event.start) for event in self._events)
        with self._lock, _errors_explained():
            found = self._query.between(first - timedelta(days=2), date(LAST_YEAR + 1, 1, 1))
            return max((_day(each.start) for each in found if self._counts(each)), default=first)

    def _counts(self, event: Any) -> bool:
        summary = str(event.get("SUMMARY", "")).casefold()
        return (
            str(event.get("STATUS", "")).upper() != "CANCELLED"
            and (not self._include or any(each.casefold() in summary for each in self._include))
            and not any(each.casefold() in summary for each in self._exclude)
        )


events_of = lru_cache(maxsize=32)(Events)


def _check(events: Sequence[Any]) -> None:
    repeats = 0
    for event in events:
        if event.errors or "DTSTART" not in event:
            raise _refused(event, verbatim(" ".join(map(str, (event.errors or [["DTSTART"]])[0]))))
        start = event.start
        if (
            (zone := event["DTSTART"].params.get("TZID"))
            and isinstance(start, datetime)
            and not start.tzinfo
        ):
            find_zone(zone)  # The library would take the time as one of each job's own zone.
        for rule in _rules_of(event):
            a_year = _A_YEAR.get(str(rule.get("FREQ", [""])[0]).upper())
            if not a_year or any(len(rule.get(part, ())) > 1 for part in _WITHIN_A_DAY):
                raise _refused(event, message("ics_too_often", "It must repeat daily at most."))
            repeats += _repeats(rule, start, a_year)
            if repeats > _MOST_REPEATS:
                raise BadValueError(
                    message(
                        "ics_too_many",
                        "The events can repeat {limit} times at most, up to the year {year}.",
                        limit=_MOST_REPEATS,
                        year=LAST_YEAR,
                    )
                )
            if not _ever_matches(rule, start):
                raise _refused(event, message("ics_never", "Its rule matches no date."))


def _repeats(rule: Any, start: date, a_year: int) -> int:
    """Return no less than the number of times that the rule gives."""
    days_each = max(len(rule.get(part, ())) for part in ("BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"))
    weekdays = len(rule.get("BYDAY", ())) * (1 if a_year > 12 else 5)
    months = len(rule.get("BYMONTH", ())) or (12 if weekdays or days_each else 1)
    in_a_year = min(a_year * max(days_each, weekdays, 1) * (months if a_year == 1 else 1), 366)
    last = min([LAST_YEAR, *(each.year for each in rule.get("UNTIL", ()))])
    return int(min([max(last - start.year + 1, 1) * in_a_year, *map(abs, rule.get("COUNT", ()))]))


def _ever_matches(rule: Any, start: date) -> bool:
    """A rule such as the 30th of February would be searched for until the year 9999."""
    pattern = type(rule)(
        {name: part for name, part in rule.items() if name not in ("UNTIL", "COUNT")}
    )
    late = datetime(_LATE_YEAR, start.month, start.day)  # noqa: DTZ001
    # The same weekday, since an interval of days may keep to it.
    late += timedelta(days=(start.weekday() - late.weekday()) % 7)
    return next(iter(rrulestr(pattern.to_ical().decode(), dtstart=late)), None) is not None


def _rules_of(event: Any) -> list[Any]:
    found = event.get("RRULE", [])
    return found if isinstance(found, list) else [found]


def _day(time: date) -> date:
    return time.date() if isinstance(time, datetime) else time


def _refused(event: Any, cause: Message) -> BadValueError:
    name = excerpt(event.get("SUMMARY") or event.get("UID") or "VEVENT")
    return BadValueError(
        message(
            "bad_ics_event", "The event “{name}” cannot be used. {cause}", name=name, cause=cause
        )
    )


@contextmanager
def _errors_explained() -> Iterator[None]:
    try:
        yield
    except BadValueError:
        raise
    except Exception as error:  # The libraries raise all kinds for a broken file.
        raise BadValueError(
            message("bad_ics", "The iCalendar file cannot be read: {cause}", cause=excerpt(error))
        ) from error
