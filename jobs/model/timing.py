"""The fields of a job that say when it is due, and the schedule that they make."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from jobs.errors import BadValueError, Problem
from jobs.messages import message
from jobs.model import limits, refusals
from jobs.model.base import Input
from jobs.model.fields import (
    NEW_INPUT,
    STORED,
    ClosingMoment,
    Duration,
    Moment,
    ZoneName,
)
from jobs.model.policies import CronDays, OnBlackout
from jobs.model.pydantic_errors import BrokenRulesError
from jobs.schedule.cron import event_of, parse_cron, uses_hash
from jobs.schedule.cron_fields import hash_of
from jobs.schedule.on_calendar import is_on_calendar, parse_on_calendar
from jobs.schedule.triggers import Schedule
from jobs.schedule.zones import find_zone, first_instant

KINDS_OF_SCHEDULE = ("cron", "every", "at")
_LONG_AGO = datetime(1999, 12, 31, 23, 59, 59)  # noqa: DTZ001

# Jobs with equal times get one object, and with it the expressions that it has parsed.
_shared_schedule = lru_cache(maxsize=4096)(Schedule)


def _cron_shape(value: object) -> str | list[str]:
    expressions: list[Any] = value if isinstance(value, list) else [value]
    if not 0 < len(expressions) <= limits.LIST_ITEMS or not all(
        isinstance(text, str) and len(text) <= limits.CRON_LENGTH for text in expressions
    ):
        raise BadValueError(
            message(
                "bad_cron_shape",
                "This must be a cron expression of up to {limit} characters, "
                "or a list of up to {count} of them.",
                limit=limits.CRON_LENGTH,
                count=limits.LIST_ITEMS,
            )
        )
    stripped = [text.strip() for text in expressions]
    return stripped if isinstance(value, list) else stripped[0]


def at_least_a_second(every: timedelta) -> timedelta:
    if every < timedelta(seconds=1):
        raise BadValueError(message("interval_too_short", "The shortest interval is 1 second."))
    return every


def with_offset(time: datetime | None) -> datetime | None:
    """Refuse a stored time without an offset, which could not be compared with the clock."""
    if time and not time.tzinfo:
        raise BadValueError(message("no_offset", "This time has no offset from UTC."))
    return time


CronText = Annotated[
    str | list[str], PlainValidator(_cron_shape, json_schema_input_type=str | list[str])
]


class Timing(Input):
    """The fields that say when a job is due."""

    cron: CronText | None = Field(None, examples=["30 2 * * *"])
    """A cron expression, or a list of them."""
    cron_days: CronDays = CronDays.EITHER
    """Whether a day must match either or both day fields, when both are restricted."""
    every: Annotated[Duration, AfterValidator(at_least_a_second)] | None = None
    """An interval, counted from the job's creation or from `not_before`."""
    at: Moment | None = None
    """The time of a job that runs only once."""
    timezone: ZoneName | None = Field(None, examples=["Europe/Berlin"])
    """An IANA name. The default is the service's zone."""
    not_before: Moment | None = None
    """No due time comes before this."""
    not_after: ClosingMoment | None = None
    """No due time comes after this."""
    jitter: Duration | None = Field(None, examples=["30m"])
    """Each due time comes later by a part of this span, which the job's name decides."""
    on_blackout: OnBlackout = OnBlackout.SKIP
    """What becomes of a due time in a blackout: it is skipped, or moves to the nearest open day."""

    @field_validator("cron")
    @classmethod
    def _cron_parses(cls, cron: str | list[str] | None, info: ValidationInfo) -> object:
        if info.context is NEW_INPUT:
            for expression in _expressions(cron):
                if is_on_calendar(expression):
                    parse_on_calendar(expression)
                elif not event_of(expression):
                    parse_cron(expression)
        return cron

    @field_validator("at", "not_before", "not_after")
    @classmethod
    def _has_offset_if_stored(cls, time: datetime | None, info: ValidationInfo) -> object:
        return with_offset(time) if info.context is STORED else time

    @model_validator(mode="after")
    def _fields_agree(self, info: ValidationInfo) -> Self:
        if info.context is NEW_INPUT and (problems := list(self.contradictions())):
            raise BrokenRulesError(problems)
        return self

    def contradictions(self) -> Iterator[Problem]:
        given = [name for name in KINDS_OF_SCHEDULE if getattr(self, name) is not None]
        if len(given) > 1:
            yield Problem(
                message("two_schedules", "Give only one of cron, every and at."), given[-1]
            )
        if self.not_before and self.not_after:
            zone = find_zone(self.timezone or "UTC")
            if in_zone(self.not_after, zone) < in_zone(self.not_before, zone):
                yield Problem(refusals.ENDS_BEFORE_START, "not_after")
        if self.cron:
            try:
                _ = self.schedule(anchor=None).crons
            except BadValueError as error:  # H or `cron_days` can leave no date that matches.
                yield Problem(error.message, "cron")
                return
        if self.on_blackout is not OnBlackout.SKIP and self._times_a_day() > limits.MOVED_A_DAY:
            refusal = message(
                "too_often_to_move",
                "Only a job that is due up to {limit} times a day can have its times moved.",
                limit=limits.MOVED_A_DAY,
            )
            yield Problem(refusal, "on_blackout")

    def _times_a_day(self) -> float:
        if self.every:
            return timedelta(days=1) / self.every
        schedule, count = self.schedule(anchor=None), 0
        searches = [each.wall_times for each in schedule.crons]
        for wall_times in searches + [each.wall_times for each in schedule.calendar_events]:
            times = list(islice(wall_times(_LONG_AGO), limits.MOVED_A_DAY + 1))
            count += sum(time.date() == times[0].date() for time in times)
        return count

    def with_zone(self, default: str) -> Self:
        """Return a copy that names its zone, and has an offset on each of its times."""
        name = self.timezone or default
        zone = find_zone(name)
        times = {
            field: in_zone(time, zone)
            for field in ("at", "not_before", "not_after")
            if (time := getattr(self, field))
        }
        return self.model_copy(update={"timezone": name, **times})

    def schedule(self, *, anchor: datetime | None) -> Schedule:
        """Return the schedule. `every` counts from `not_before`, or else from `anchor`."""
        cron, name = _expressions(self.cron), getattr(self, "name", None) or ""
        span = int(self.jitter.total_seconds()) if self.jitter else 0
        return _shared_schedule(
            timezone=self.timezone or "UTC",
            cron=cron,
            both_days=self.cron_days is CronDays.BOTH,
            # Only H needs the name. Without it, jobs with the same times have equal schedules.
            seed=name if any(map(uses_hash, cron)) else "",
            every=self.every,
            anchor=self.not_before or (anchor and anchor + self.every) if self.every else None,
            at=self.at,
            not_before=self.not_before,
            not_after=self.not_after,
            offset=timedelta(seconds=hash_of(name, "jitter") % span if span else 0),
        )


def in_zone(time: datetime, zone: ZoneInfo) -> datetime:
    """Return `time` with an offset. If it has none, it is read as a wall-clock time of `zone`."""
    if time.tzinfo:
        return time
    local = first_instant(time, zone).astimezone(zone)
    return local.astimezone(timezone(local.utcoffset() or timedelta()))


def _expressions(cron: str | list[str] | None) -> tuple[str, ...]:
    return (cron,) if isinstance(cron, str) else tuple(cron or ())
