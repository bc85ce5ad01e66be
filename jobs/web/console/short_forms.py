"""Short forms of times and sizes, for dense tables."""

from datetime import datetime, timedelta, tzinfo

from babel import Locale
from babel.dates import format_date, format_skeleton, format_timedelta
from babel.units import format_unit

from jobs.i18n import current_language

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def short_time(moment: datetime, now: datetime, zone: tzinfo) -> str:
    """Return the time of day, with as much of the date as differs from today's."""
    local, today = moment.astimezone(zone), now.astimezone(zone).date()
    time = local.strftime("%H:%M:%S")
    if local.date() == today:
        return time
    if local.year == today.year:
        return f"{format_skeleton('MMMd', local, zone, locale=current_language())} {time}"
    return f"{format_date(local, locale=current_language())} {time}"


def weekday(moment: datetime, zone: tzinfo) -> str:
    return format_date(moment.astimezone(zone), "EEE", locale=current_language())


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


def megabytes(size: int) -> str:
    return _amount(round(size / 1e6, 1), "digital-megabyte")


def language_name(language: str) -> str:
    """Return the name of a language in that language."""
    locale = Locale.parse(language)
    own = locale.languages.get(f"{locale.language}_{locale.script}") or locale.language_name
    return str(own[:1].upper() + own[1:]) if own else language


def _amount(number: float, unit: str) -> str:
    return format_unit(number, unit, "short", locale=current_language())
