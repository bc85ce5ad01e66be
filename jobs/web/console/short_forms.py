"""Short forms of times and sizes, for dense tables."""

import json
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import get_args

from babel import Locale
from babel.dates import format_date, format_skeleton, format_timedelta, get_day_names
from babel.units import format_unit, get_unit_name

from jobs.i18n import current_language
from jobs.model.calendar_entries import Range, Weekday
from jobs.model.run import Attempt

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def short_time(moment: datetime, now: datetime, zone: tzinfo) -> str:
    """Return the time of day, with as much of the date as differs from today's."""
    local, today = moment.astimezone(zone), now.astimezone(zone).date()
    clock = local.strftime("%H:%M:%S")
    if local.date() == today:
        return clock
    return f"{_short_date(local.date(), today.year, current_language())} {clock}"


@lru_cache(maxsize=1024)  # A list of jobs shows 600 times, on a few days.
def _short_date(day: date, this_year: int, language: str) -> str:
    if day.year == this_year:
        return format_skeleton("MMMd", day, locale=language)
    return format_date(day, locale=language)


def plain_date(day: date) -> str:
    return format_date(day, locale=current_language())


def calendar_range(span: Range) -> str:
    """Write a range of whole days by its first and last day, as it is typed."""
    ends = span.start, span.end
    if all(each.time() == time() and not each.tzinfo for each in ends):
        last_day = span.end.date() - timedelta(days=1)
        return f"{plain_date(span.start.date())} – {plain_date(last_day)}"
    return " – ".join(map(_wall_time, ends))


def _wall_time(moment: datetime) -> str:
    """Write a calendar's time as it was given, which may be without a zone."""
    return f"{plain_date(moment.date())} {moment:%H:%M %z}".strip()


def as_time(text: object) -> datetime | None:
    """Read a time that an audit entry holds as text."""
    try:
        return datetime.fromisoformat(str(text))
    except ValueError:
        return None


def weekday(moment: datetime, zone: tzinfo) -> str:
    return format_date(moment.astimezone(zone), "EEE", locale=current_language())


def weekday_names() -> list[tuple[str, str]]:
    """Return each weekday as a calendar writes it, and its short name in the reader's language."""
    names = get_day_names("abbreviated", "stand-alone", current_language())
    return [(day, names[number]) for number, day in enumerate(get_args(Weekday))]


def unit_name(unit: str) -> str:
    return get_unit_name(f"duration-{unit}", locale=current_language()) or unit


def relative_time(moment: datetime, now: datetime) -> str:
    return format_timedelta(
        moment - now, threshold=1.5, add_direction=True, locale=current_language()
    )


def brief_duration(duration: timedelta | float) -> str:
    """Write a duration in its two largest units."""
    seconds = max(duration.total_seconds() if isinstance(duration, timedelta) else duration, 0)
    if seconds < 1:
        return _amount(round(seconds * 1000), "duration-millisecond")
    if seconds < 10:
        return _amount(round(seconds, 1), "duration-second")
    rest = round(seconds)
    amounts: list[tuple[int, str]] = []
    for unit, size in _UNITS:
        amount, rest = divmod(rest, size)
        if amount or amounts:
            amounts.append((amount, unit))
    return " ".join(_amount(amount, f"duration-{unit}") for amount, unit in amounts[:2] if amount)


def reported_value(value: object) -> str:
    """A number stays as it was reported, since it may be an id or a year."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def task_title(attempt: Attempt) -> str:
    if attempt.step is None:
        return str(attempt.task)
    part = attempt.item or attempt.step_task
    return f"{attempt.step} · {part}" if part else attempt.step


def output_query(attempt: Attempt) -> dict[str, object]:
    """Return the query that narrows a run's output to the attempt's task."""
    return {"step": attempt.step, "task": attempt.step_task if attempt.step else attempt.task}


def megabytes(size: int) -> str:
    return _amount(round(size / 1e6, 1), "digital-megabyte")


def language_name(language: str) -> str:
    """Return the name of a language in that language."""
    locale = Locale.parse(language)
    own = locale.languages.get(f"{locale.language}_{locale.script}") or locale.language_name
    return str(own[:1].upper() + own[1:]) if own else language


def _amount(number: float, unit: str) -> str:
    return format_unit(number, unit, "short", locale=current_language())
