"""Blackout calendars: the times at which the jobs that name one do not start."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from jobs.errors import BadValueError, Problem
from jobs.messages import Message, excerpt, message
from jobs.model import limits, refusals
from jobs.model.base import Input, Notice, Output
from jobs.model.calendar_entries import Date, DayOfYear, Holidays, Range, Window
from jobs.model.fields import (
    NEW_INPUT,
    Line,
    Prose,
    Several,
    Timestamp,
    as_list,
    when_new,
)
from jobs.model.pydantic_errors import BrokenRulesError
from jobs.model.versioning import VersionedRequest
from jobs.schedule.ics import Events, events_of

_MOST_ENTRIES = 1000
_DAY = timedelta(days=1)
_ANY_OFFSET = timedelta(days=2)
_NOTICE = timedelta(days=60)
_SHORTEST_LIST = 3  # Fewer dates are taken for a freeze that is meant to end.

NEW_ENTRIES = ("yearly", "holidays", "ics", "ics_include", "ics_exclude")
"""Release 0.1.0 does not know these, so they are stored only if they are used."""


def _one_or_more(value: object) -> list[object]:
    places = value if isinstance(value, list) else [value]
    return [
        dict(zip(("country", "subdivision"), each.split("-", 1), strict=False))
        if isinstance(each, str)
        else each
        for each in places
    ]


def _small_and_plain(text: str) -> str:
    if len(text.encode(errors="replace")) > limits.ICS_BYTES:
        raise BadValueError(refusals.too_many_bytes(limits.ICS_BYTES))
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    # Spaces at the end of a line count only if the next line continues it.
    return "\n".join(
        line if following.startswith((" ", "\t")) else line.rstrip(" \t")
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
    )


class _Year(NamedTuple):
    """What the holidays and the iCalendar text black out."""

    days: frozenset[date]
    ranges: Mapping[date, list[Range]]
    """By each day on which they may fall, in any zone."""


class Blackouts(Input):
    """The times that a calendar blacks out. Those without an offset are in each job's zone."""

    description: Prose | None = None
    dates: Annotated[list[Date], BeforeValidator(as_list)] = Field(
        default_factory=list, max_length=_MOST_ENTRIES, examples=[["2027-12-25"]]
    )
    ranges: list[Range] = Field(default_factory=list, max_length=_MOST_ENTRIES)
    weekly: list[Window] = Field(default_factory=list, max_length=limits.LIST_ITEMS)
    yearly: Annotated[list[DayOfYear], BeforeValidator(as_list)] = Field(
        default_factory=list, max_length=366, examples=[["12-24"]]
    )
    """Whole days of every year, as month and day."""
    holidays: Annotated[
        list[Holidays], BeforeValidator(_one_or_more, list[Holidays | str] | Holidays | str)
    ] = Field(default_factory=list, max_length=10)
    ics: Annotated[str, when_new(_small_and_plain)] | None = None
    """The text of an iCalendar file, whose events are blacked out. A job file may give its path."""
    ics_include: Several[Line] = Field(default_factory=list)
    """Only the events with one of these texts in their summary count."""
    ics_exclude: Several[Line] = Field(default_factory=list)
    """The events with one of these texts in their summary do not count."""

    @model_validator(mode="after")
    def _ics_can_be_used(self, info: ValidationInfo) -> Self:
        try:
            if info.context is NEW_INPUT and self.events:
                _ = self.events.last_day, self.events.in_year(datetime.now(UTC).year)
        except BadValueError as error:
            raise BrokenRulesError([Problem(error.message, "ics")]) from None
        return self

    @property
    def events(self) -> Events | None:
        if not self.ics:
            return None
        return events_of(self.ics, tuple(self.ics_include), tuple(self.ics_exclude))

    def covers(self, local: datetime) -> bool:
        return self.closes(local.date()) or any(span.covers(local) for span in self._spans(local))

    def closes(self, day: date) -> bool:
        """Say whether an entry for whole days has this one."""
        if day in self._dates or (self.yearly and f"{day:%m-%d}" in self.yearly):
            return True
        return bool(self.holidays or self.ics) and day in self._year(day.year).days

    def touches(self, day: date) -> bool:
        """It is false only if none of the day is blacked out, in any zone."""
        return (
            self.closes(day)
            or any(each.touches(day) for each in self.weekly)
            or any(
                each.start.date() - _ANY_OFFSET <= day <= each.end.date() + _ANY_OFFSET
                for each in self.ranges_near(day)
            )
        )

    def ranges_near(self, day: date) -> Sequence[Range]:
        return (
            [*self.ranges, *self._year(day.year).ranges.get(day, ())] if self.ics else self.ranges
        )

    def began(self, local: datetime) -> datetime:
        """Return an instant from which all is blacked out up to `local`, which must be covered."""
        starts = [span.began(local) for span in self._spans(local) if span.covers(local)]
        if self.closes(local.date()):
            starts.append(datetime.combine(local.date(), datetime.min.time()))
        # In a repeated hour, `fold` picks the start in the same pass as `local`.
        zoned = (at.replace(tzinfo=at.tzinfo or local.tzinfo, fold=local.fold) for at in starts)
        return min(at.astimezone(UTC) for at in (local, *zoned))

    def running_out(self, name: str, now: datetime) -> Message | None:
        """Warn of a list of dates that somebody must carry on, unless a rule does that."""
        if self.events:
            last = self.events.last_day
        else:
            is_a_list = len(self.dates) >= _SHORTEST_LIST and not (self.holidays or self.yearly)
            last = max(self.dates) if is_a_list else None
        if last is None or last > (now + _NOTICE).date():
            return None
        if self.events:
            return message(
                "ics_runs_out",
                "The iCalendar file of the calendar “{name}” ends on {date}. Add the next events, "
                "or put days that happen once under ranges.",
                name=name,
                date=last.isoformat(),
            )
        return message(
            "calendar_runs_out",
            "The dates of the calendar “{name}” end on {date}. Add the next ones.",
            name=name,
            date=last.isoformat(),
        )

    def to_data(self) -> dict[str, Any]:
        unused = {name for name in NEW_ENTRIES if not getattr(self, name)}
        return self.model_dump(mode="json", include=Blackouts.model_fields.keys() - unused)

    @cached_property
    def _dates(self) -> frozenset[date]:
        return frozenset(self.dates)

    def _spans(self, local: datetime) -> Iterable[Range | Window]:
        return (*self.weekly, *self.ranges_near(local.date()))

    def _year(self, year: int) -> _Year:
        places = tuple(each.in_year(year) for each in self.holidays)
        return _expanded(year, places, self.events)


@lru_cache(maxsize=512)
def _expanded(year: int, holidays: tuple[frozenset[date], ...], events: Events | None) -> _Year:
    days, ranges = set[date]().union(*holidays), defaultdict(list)
    for start, end in events.in_year(year) if events else ():
        if isinstance(start, datetime) and isinstance(end, datetime):
            span = Range.model_construct(start=_fixed(start), end=_fixed(end))
            for day in _days_in(year, start.date() - _ANY_OFFSET, end.date() + _ANY_OFFSET):
                ranges[day].append(span)
        else:
            days.update(_days_in(year, start, max(start, end - _DAY)))
    return _Year(frozenset(days), ranges)


def _fixed(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time


def _days_in(year: int, first: date, last: date) -> Iterator[date]:
    first, last = max(first, date(year, 1, 1)), min(last, date(year, 12, 31))
    return (first + number * _DAY for number in range((last - first).days + 1))


class Calendar(Blackouts, Output):
    model_config = ConfigDict(extra="ignore")

    name: str = Field(examples=["holidays"])
    updated_by: str
    updated_at: Timestamp
    version: str = ""
    """It changes with the calendar's entries. Send it back as `expected_version`."""
    source: str | None = None
    """The job file or folder that it comes from."""
    warnings: list[Notice] = Field(default_factory=list)
    unreadable: Notice | None = None
    """Why the stored calendar cannot be read. It then blacks out every time."""


class CalendarRequest(Blackouts, VersionedRequest):
    """A calendar's new entries, which replace all that it has."""


def calendar_not_found(name: str) -> Message:
    return message("calendar_not_found", "There is no calendar “{name}”.", name=excerpt(name))
