"""Reads durations as people write them: `90s`, `1h30m`, or a number of seconds."""

import re
from datetime import timedelta

LONGEST = timedelta(days=3660)

SECONDS_IN = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_PART = re.compile(rf"({_NUMBER})\s*(ms|[wdhms])\s*")


def seconds_in(value: object) -> float | None:
    """Return None if the value is no duration."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if not isinstance(value, str):
        return None
    text = value.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART.pattern}){{1,6}}", text):
        return None
    return sum(float(amount) * SECONDS_IN[unit] for amount, unit in _PART.findall(text))
