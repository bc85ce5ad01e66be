"""Turns APScheduler's triggers into the fields of a job that is due at the same times."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger
from apscheduler.triggers.cron.expressions import (
    LastDayOfMonthExpression,
    WeekdayPositionExpression,
)
from apscheduler.triggers.cron.fields import MAX_VALUES, MIN_VALUES
from apscheduler.triggers.date import DateTrigger
from apscheduler.triggers.interval import IntervalTrigger

from jobclock.cron_text import write_field, write_weekdays
from jobclock.definitions import zone_name
from jobclock.errors import InvalidJobError, Text, message

_LAST_YEAR = 2999
_JUST_NOW = timedelta(minutes=1)


class _CannotKeepError(Exception):
    """Its argument is the reason."""


def fields_of(trigger: object, job: str, given: Mapping[str, object]) -> dict[str, Any]:
    try:
        fields = {name: value for name, value in _fields(trigger).items() if value is not None}
    except _CannotKeepError as error:
        raise InvalidJobError(error.args[0].at(f"{job}: trigger")) from None
    for name in given.keys() & {"cron", "every", "at", *fields}:
        refusal = message("set_by_trigger", "The trigger sets this. Give it there.")
        raise InvalidJobError(refusal.at(f"{job}: {name}"))
    return fields


def _fields(trigger: Any) -> dict[str, Any]:
    if getattr(trigger, "jitter", None):
        raise _CannotKeepError(
            message(
                "trigger_jitter",
                "A random jitter cannot be kept, since each run has an exact due time. "
                "To spread the load, give the job a jitter, which is steady.",
            )
        )
    # A subclass may have other times, so the type must be the very one.
    convert = {CronTrigger: _cron, IntervalTrigger: _interval, DateTrigger: _date, OrTrigger: _any}
    if type(trigger) not in convert:
        raise _CannotKeepError(_unknown_kind(trigger))
    return convert[type(trigger)](trigger)


def _cron(trigger: CronTrigger) -> dict[str, Any]:
    field = {each.name: each for each in trigger.fields}
    if _written(field["week"]) != "*":
        raise _CannotKeepError(
            message("trigger_week", "A cron expression has no field for the week of the year.")
        )
    time = " ".join(_written(field[name]) for name in ("second", "minute", "hour"))
    days = _days(field["day"], _values(field["day_of_week"]))
    month = _written(field["month"])
    lines = [f"{time} {day} {month} {weekday}".removeprefix("0 ") for day, weekday in days]
    if not lines:
        raise _CannotKeepError(message("no_time_left", "This schedule has no due time left."))
    first, last = _span_of_years(field["year"], trigger)
    return {
        "cron": lines if len(lines) > 1 else lines[0],
        "cron_days": "both" if any("*" not in pair for pair in days) else None,
        "timezone": _zone(trigger.timezone),
        "not_before": max(filter(None, [trigger.start_date, first]), default=None),
        "not_after": min(filter(None, [trigger.end_date, last]), default=None),
    }


def _days(day: Any, weekdays: set[int]) -> list[tuple[str, str]]:
    """Return the day of the month and the day of the week for each cron expression."""
    on_weekdays = write_weekdays(weekdays)  # APScheduler counts from Monday too.
    pairs = [(_written(day), on_weekdays)] if _values(day) else []
    for each in day.expressions:
        if isinstance(each, LastDayOfMonthExpression):
            pairs.append(("L", on_weekdays))
        elif isinstance(each, WeekdayPositionExpression) and each.weekday in weekdays:
            position = "L" if each.option_num == 5 else f"#{each.option_num + 1}"
            pairs.append(("*", f"{(each.weekday + 1) % 7}{position}"))
    return pairs


def _values(field: Any) -> set[int]:
    low, high = MIN_VALUES[field.name], MAX_VALUES[field.name]
    values: set[int] = set()
    for each in field.expressions:
        if not isinstance(each, LastDayOfMonthExpression | WeekdayPositionExpression):
            last = getattr(each, "last", None)
            end = high if last is None else last
            values.update(range(getattr(each, "first", low), end + 1, each.step or 1))
    return values


def _written(field: Any) -> str:
    return write_field(_values(field), MIN_VALUES[field.name], MAX_VALUES[field.name])


def _span_of_years(year: Any, trigger: CronTrigger) -> tuple[datetime | None, datetime | None]:
    years = _values(year)
    first, last = min(years), max(years)
    if len(years) != last - first + 1:
        raise _CannotKeepError(
            message("trigger_years", "The years must follow each other, with none left out.")
        )
    zone = trigger.timezone
    return (
        datetime(first, 1, 1, tzinfo=zone) if first > MIN_VALUES["year"] else None,
        datetime(last, 12, 31, 23, 59, 59, tzinfo=zone) if last <= _LAST_YEAR else None,
    )


def _interval(trigger: IntervalTrigger) -> dict[str, Any]:
    # Without a start_date, it counts from the program's start. A job counts from its creation.
    has_start = not _is_just_now(trigger.start_date.astimezone(UTC) - trigger.interval)
    return {
        "every": trigger.interval,
        "not_before": _steady(trigger.start_date) if has_start else None,
        "not_after": trigger.end_date,
    }


def _date(trigger: DateTrigger) -> dict[str, Any]:
    return {"at": _steady(trigger.run_date)}


def _any(trigger: OrTrigger) -> dict[str, Any]:
    parts = [_fields(each) for each in trigger.triggers]
    crons = [part.pop("cron", None) for part in parts]
    both = [part.pop("cron_days", None) for part in parts]
    if not (parts and all(crons)) or any(part != parts[0] for part in parts):
        raise _CannotKeepError(_unknown_kind(trigger))
    lines = [line for cron in crons for line in ([cron] if isinstance(cron, str) else cron)]
    return parts[0] | {"cron": lines, "cron_days": "both" if any(both) else None}


def _is_just_now(time: datetime) -> bool:
    return bool(time.microsecond) and timedelta() <= datetime.now(UTC) - time < _JUST_NOW


def _steady(time: datetime) -> datetime:
    """Only a time that was read from the clock has microseconds."""
    if time.microsecond:
        raise _CannotKeepError(
            message(
                "trigger_from_clock",
                "This time was worked out from the clock, so each process would move it. "
                "Give a fixed time, or schedule a call.",
            )
        )
    return time


def _zone(zone: Any) -> str:
    if name := zone_name(zone):
        return name
    raise _CannotKeepError(
        message("trigger_zone", "Give the time zone by its name, such as Asia/Kolkata.")
    )


def _unknown_kind(trigger: object) -> Text:
    return message(
        "trigger_kind",
        "This cannot be kept: {trigger}. Give a CronTrigger, an IntervalTrigger, a DateTrigger, or "
        "an OrTrigger of CronTriggers that have the same zone and dates.",
        trigger=repr(trigger),
    )
