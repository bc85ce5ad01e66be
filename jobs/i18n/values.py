"""Formats numbers, times and durations in the current language."""

from datetime import datetime, timedelta
from functools import lru_cache

from babel.dates import format_datetime, format_timedelta
from babel.lists import format_list
from babel.numbers import format_decimal
from babel.units import format_unit

from jobs.i18n.language import current_language, current_zone


def format_number(number: float) -> str:
    return _format_number(number, current_language())


@lru_cache(maxsize=1024)  # A page may show the same few counts a thousand times.
def _format_number(number: float, language: str) -> str:
    # Babel keeps three decimals, which would turn 0.0004 into 0.
    return format_decimal(number, "@##" if 0 < abs(number) < 1 else None, locale=language)


def format_moment(moment: datetime) -> str:
    local = moment.astimezone(current_zone() or moment.tzinfo)
    return f"{format_datetime(local, 'medium', locale=current_language())} {local.tzname()}"


def format_duration(duration: timedelta) -> str:
    """Write the exact length. Babel's `format_timedelta` would round 90 seconds to 2 minutes."""
    language = current_language()
    minutes, seconds = divmod(round(duration.total_seconds(), 3), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    amounts = {"day": days, "hour": hours, "minute": minutes, "second": seconds}
    shown = {unit: amount for unit, amount in amounts.items() if amount} or {"second": 0}
    parts = [
        format_unit(round(amount, 3), f"duration-{unit}", locale=language)
        for unit, amount in shown.items()
    ]
    return format_list(parts, style="unit", locale=language)


def format_distance(from_now: timedelta) -> str:
    """Write roughly how far off a time is, such as "in 5 min." or "2 hr. ago"."""
    # With Babel's own threshold, 21 hours would be "1 day" and 6 days "1 week".
    return format_timedelta(
        from_now, threshold=1.5, add_direction=True, format="short", locale=current_language()
    )
