"""Blackout calendars: the times at which the jobs that name one do not start."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from jobs.errors import BadValueError, Problem
from jobs.messages import Message, excerpt, message
from jobs.model import limits
from jobs.model.base import Input, Notice, Output
from jobs.model.fields import Moment, Prose, Several, Timestamp, as_list, is_bare_date, parse_moment
from jobs.model.pydantic_errors import BrokenRulesError
from jobs.model.versioning import VersionedRequest

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

_WEEKDAYS = get_args(Weekday)
_FULL_NAME = re.compile(r"(?<=^...)(day|sday|nesday|rsday|urday)$")
_START = AliasChoices("start", "from")
_END = AliasChoices("end", "to")
_DAY = timedelta(days=1)
_MOST_ENTRIES = 1000


def _date(value: object) -> date:
    try:
        if is_bare_date(value):
            return parse_moment(value).date()
    except BadValueError:
        pass
    raise BadValueError(
        message(
            "bad_date", "“{value}” is not a date. Write it like 2027-01-31.", value=excerpt(value)
        )
    )


def _end_of_day(value: object) -> object:
    """Move a bare date to the next midnight, so that a range includes that whole day."""
    return parse_moment(value) + _DAY if is_bare_date(value) else value


def _short_day(value: object) -> object:
    return _FULL_NAME.sub("", value.strip().lower()) if isinstance(value, str) else value


def _time_of_day(text: str) -> str:
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00", text.strip()):
        raise BadValueError(
            message(
                "bad_time_of_day",
                "“{value}” is not a time of day. Write it like 09:30.",
                value=excerpt(text),
            )
        )
    return text.strip().zfill(len("09:30"))


def _check_order(in_order: bool) -> None:
    if not in_order:
        refusal = message("empty_span", "The end must come after the start.")
        raise BrokenRulesError([Problem(refusal, "end")])


Date = Annotated[date, BeforeValidator(_date)]
TimeOfDay = Annotated[str, AfterValidator(_time_of_day)]


class Range(Input):
    """A span of time from its start, up to but not including its end."""

    start: Moment = Field(validation_alias=_START)
    end: Annotated[Moment, BeforeValidator(_end_of_day)] = Field(validation_alias=_END)
    """A bare date includes its whole day."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        zone = self.start.tzinfo or self.end.tzinfo
        start, end = (time.replace(tzinfo=time.tzinfo or zone) for time in (self.start, self.end))
        _check_order(start < end)
        return self

    def began(self, local: datetime) -> datetime:
        return self.start

    def covers(self, local: datetime) -> bool:
        def like(bound: datetime) -> datetime:
            # The bound's fixed offset is used, since Python would compare the times of a repeated
            # hour by the wall clock.
            return local.astimezone(bound.tzinfo) if bound.tzinfo else local.replace(tzinfo=None)

        return self.start <= like(self.start) and like(self.end) < self.end


class Window(Input):
    """A part of each week. If it ends before it starts, it runs on into the next day."""

    days: Several[Annotated[Weekday, BeforeValidator(_short_day)]] = Field(
        default_factory=lambda: list(_WEEKDAYS), min_length=1
    )
    """The days on which it starts. The default is every day."""
    start: TimeOfDay = Field("00:00", validation_alias=_START)
    end: TimeOfDay = Field("24:00", validation_alias=_END)

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        _check_order(self.start != self.end)
        return self

    def began(self, local: datetime) -> datetime:
        """Return the wall-clock time at which the window that covers `local` started."""
        day = local.date() if self.start <= f"{local:%H:%M}" else local.date() - _DAY
        return datetime.fromisoformat(f"{day} {self.start}")

    def covers(self, local: datetime) -> bool:
        clock = f"{local:%H:%M}"
        today, yesterday = (_WEEKDAYS[local.weekday() - back] in self.days for back in (0, 1))
        if self.start < self.end:
            return today and self.start <= clock < self.end
        return (today and self.start <= clock) or (yesterday and clock < self.end)


class Blackouts(Input):
    """The times that a calendar blacks out. Those without an offset are in each job's zone."""

    description: Prose | None = None
    dates: Annotated[list[Date], BeforeValidator(as_list)] = Field(
        default_factory=list, max_length=_MOST_ENTRIES, examples=[["2027-12-25"]]
    )
    ranges: list[Range] = Field(default_factory=list, max_length=_MOST_ENTRIES)
    weekly: list[Window] = Field(default_factory=list, max_length=limits.LIST_ITEMS)

    @cached_property
    def _dates(self) -> frozenset[date]:
        return frozenset(self.dates)

    def covers(self, local: datetime) -> bool:
        spans: Iterable[Range | Window] = (*self.weekly, *self.ranges)
        return local.date() in self._dates or any(span.covers(local) for span in spans)

    def began(self, local: datetime) -> datetime:
        """Return an instant from which all is blacked out up to `local`, which must be covered."""
        spans: Iterable[Range | Window] = (*self.weekly, *self.ranges)
        starts = [span.began(local) for span in spans if span.covers(local)]
        if local.date() in self._dates:
            starts.append(datetime.combine(local.date(), datetime.min.time()))
        # In a repeated hour, `fold` picks the start in the same pass as `local`.
        zoned = (at.replace(tzinfo=at.tzinfo or local.tzinfo, fold=local.fold) for at in starts)
        return min(at.astimezone(UTC) for at in (local, *zoned))

    def to_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(Blackouts.model_fields))


class Calendar(Blackouts, Output):
    model_config = ConfigDict(extra="ignore")

    name: str = Field(examples=["holidays"])
    updated_by: str
    updated_at: Timestamp
    version: str = ""
    """It changes with the calendar's entries. Send it back as `expected_version`."""
    unreadable: Notice | None = None
    """Why the stored calendar cannot be read. It then blacks out every time."""


class CalendarRequest(Blackouts, VersionedRequest):
    """A calendar's new entries, which replace all that it has."""


def calendar_not_found(name: str) -> Message:
    return message("calendar_not_found", "There is no calendar “{name}”.", name=excerpt(name))
