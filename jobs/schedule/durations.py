"""Durations as people write them: `90s`, `1h30m`, or a number of seconds."""

import re
from datetime import timedelta

from jobs.errors import BadValueError
from jobs.messages import excerpt, message

LONGEST = timedelta(days=3660)

_SECONDS_IN = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_PART = re.compile(rf"({_NUMBER})\s*(ms|[wdhms])\s*")


def parse_duration(value: object) -> timedelta:
    seconds = _seconds(value)
    if seconds is None or not seconds >= 0:  # `not >=` also refuses NaN.
        raise BadValueError(
            message(
                "bad_duration",
                "“{value}” is not a duration. Write it like 90s, 1h30m or 2d.",
                value=excerpt(value),
            )
        )
    if seconds > LONGEST.total_seconds():
        raise BadValueError(
            message("duration_too_long", "A duration can be {longest} at most.", longest=LONGEST)
        )
    return timedelta(milliseconds=round(seconds * 1000))


def write_duration(duration: timedelta) -> str:
    rest = duration // timedelta(milliseconds=1)
    parts = []
    for unit in ("d", "h", "m", "s", "ms"):
        amount, rest = divmod(rest, round(_SECONDS_IN[unit] * 1000))
        if amount:
            parts.append(f"{amount}{unit}")
    return "".join(parts) or "0s"


def _seconds(value: object) -> float | None:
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
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in _PART.findall(text))
