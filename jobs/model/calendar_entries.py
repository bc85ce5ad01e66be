"""The kinds of entry that a calendar is made of."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from jobs.errors import BadValueError, Problem
from jobs.messages import excerpt, message
from jobs.model.base import Input
from jobs.model.fields import (
    NEW_INPUT,
    Moment,
    Name,
    Several,
    is_bare_date,
    parse_moment,
    when_new,
)
from jobs.model.pydantic_errors import BrokenRulesError
from jobs.schedule.public_holidays import (
    holidays_in,
    known_category,
    known_country,
    known_subdivision,
)

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

_WEEKDAYS = get_args(Weekday)
_FULL_NAME = re.compile(r"(?<=^...)(day|sday|nesday|rsday|urday)$")
_START = AliasChoices("start", "from")
_END = AliasChoices("end", "to")
_DAY = timedelta(days=1)
_A_LEAP_YEAR = 2000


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

    def touches(self, day: date) -> bool:
        days = (day, day - _DAY) if self.end < self.start else (day,)
        return any(_WEEKDAYS[each.weekday()] in self.days for each in days)

    def covers(self, local: datetime) -> bool:
        clock = f"{local:%H:%M}"
        today, yesterday = (_WEEKDAYS[local.weekday() - back] in self.days for back in (0, 1))
        if self.start < self.end:
            return today and self.start <= clock < self.end
        return (today and self.start <= clock) or (yesterday and clock < self.end)


def _day_of_year(text: str) -> str:
    found = re.fullmatch(r"(?:--)?([0-9]{1,2})-([0-9]{1,2})", text.strip())
    with suppress(ValueError):
        if found:
            return f"{date(_A_LEAP_YEAR, int(found[1]), int(found[2])):%m-%d}"
    raise BadValueError(
        message(
            "bad_day_of_year",
            "“{value}” is not a month and a day. Write it like 12-24.",
            value=excerpt(text),
        )
    )


DayOfYear = Annotated[str, AfterValidator(_day_of_year)]


class Holidays(Input):
    """The public holidays of one place."""

    country: Annotated[Name, when_new(known_country)] = Field(examples=["DE"])
    subdivision: Name | None = Field(None, examples=["BY"])
    """A state or region, by its ISO code."""
    categories: Several[Name] = Field(default_factory=list)
    """Kinds of holiday, such as bank or school. The default is public."""

    @field_validator("subdivision", "categories")
    @classmethod
    def _of_the_country(cls, value: str | list[str] | None, info: ValidationInfo) -> object:
        if not (value and info.context is NEW_INPUT and (country := info.data.get("country"))):
            return value
        if isinstance(value, str):
            return known_subdivision(value, country)
        return [known_category(each, country) for each in value]

    def in_year(self, year: int) -> frozenset[date]:
        return holidays_in(year, self.country, self.subdivision, tuple(self.categories))

    def __str__(self) -> str:
        return " ".join(
            ["-".join(filter(None, [self.country, self.subdivision])), *self.categories]
        )
