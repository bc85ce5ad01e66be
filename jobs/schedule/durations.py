"""Checks and writes durations such as `90s` and `1h30m`."""

from datetime import timedelta

from jobclock.durations import LONGEST, SECONDS_IN, seconds_in
from jobs.errors import BadValueError
from jobs.messages import Message, excerpt, message


def parse_duration(value: object) -> timedelta:
    seconds = seconds_in(value)
    if seconds is None or not seconds >= 0:  # `not >=` also refuses NaN.
        raise BadValueError(bad_duration(value))
    if seconds > LONGEST.total_seconds():
        raise BadValueError(
            message("duration_too_long", "A duration can be {longest} at most.", longest=LONGEST)
        )
    return timedelta(milliseconds=round(seconds * 1000))


def bad_duration(value: object) -> Message:
    return message(
        "bad_duration",
        "“{value}” is not a duration. Write it like 90s, 1h30m or 2d.",
        value=excerpt(value),
    )


def write_duration(duration: timedelta) -> str:
    rest = duration // timedelta(milliseconds=1)
    parts = []
    for unit in ("d", "h", "m", "s", "ms"):
        amount, rest = divmod(rest, round(SECONDS_IN[unit] * 1000))
        if amount:
            parts.append(f"{amount}{unit}")
    return "".join(parts) or "0s"
