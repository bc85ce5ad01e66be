"""Time zones, and the one place where wall-clock times become instants."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import tzlocal

from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.schedule.cron_search import SEARCHED_YEARS
from jobs.schedule.zone_data import load_zone

WallTimes = Callable[[datetime], Iterator[datetime]]
"""A function that yields the naive times after a given one that match a schedule."""

_SECOND = timedelta(seconds=1)


def find_zone(name: str) -> ZoneInfo:
    """Return the IANA zone of that name, in any letter case."""
    known = _zone_names()
    wanted = name.strip().lower()
    if wanted in known:
        return load_zone(known[wanted])
    cities = {key.rpartition("/")[2]: key for key in known}
    city = wanted[:100].rpartition("/")[2].replace(" ", "_")
    nearest = get_close_matches(city, cities, n=1, cutoff=0.75)
    raise BadValueError(
        message(
            "unknown_timezone",
            "“{name}” is not a time zone. Use an IANA name such as {example}.",
            name=excerpt(name),
            example=known[cities[nearest[0]]] if nearest else "Europe/Berlin",
        )
    )


def local_zone_name() -> str:
    """Return the IANA name of this machine's zone."""
    try:
        return find_zone(tzlocal.get_localzone_name() or "UTC").key
    except (LookupError, ValueError) as error:
        raise BadValueError(
            message(
                "unknown_local_timezone",
                "This machine's time zone has no IANA name. Set TZ to one, such as Europe/Berlin.",
            )
        ) from error


def first_instant(wall: datetime, zone: ZoneInfo) -> datetime:
    """Return the instant at which the clock first shows `wall`, or jumps past it."""
    early, late = _readings(wall, zone)
    return early if early <= late else _offset_change(late, early, zone)


def next_fixed_time(walls: WallTimes, zone: ZoneInfo, after: datetime) -> datetime | None:
    """Return the next due time of a job that keeps to its time of day.

    A time that the clock skips is due at the end of the gap. A time that the clock repeats is due
    only the first time.
    """
    instants = (first_instant(wall, zone) for wall in walls(_wall(after, zone)))
    return next((instant for instant in instants if instant > after), None)


def next_on_the_clock(walls: WallTimes, zone: ZoneInfo, after: datetime) -> datetime | None:
    """Return the next due time of a job that is due whenever the clock shows a matching time.

    Such a job is never due in a gap, and is due twice in a repeated hour.
    """
    start = _wall(after, zone)
    found = _first_shown(walls, start, zone, after)
    first_pass, second_pass = _readings(start, zone)
    if first_pass <= after < second_pass:
        # The clock is about to go back, so times earlier than `start` will come again.
        turn = _offset_change(first_pass, second_pass, zone)
        if found is None or found >= turn:
            return _first_shown(walls, _wall(turn, zone) - _SECOND, zone, turn - _SECOND)
    return found


def next_first_shown(walls: WallTimes, zone: ZoneInfo, after: datetime) -> datetime | None:
    """Return the next due time by systemd's rule: never in a gap, and once in a repeated hour."""
    for wall in walls(after.astimezone(zone).replace(tzinfo=None, fold=0)):
        early, late = _readings(wall, zone)
        if after < early <= late:
            return early
    return None


def clock_changes(
    zone: ZoneInfo, after: datetime, days: int
) -> Iterator[tuple[datetime, datetime]]:
    """Yield, for each coming change, the wall times that the clock jumps from and to."""
    for day in range(days):
        start, end = after + timedelta(days=day), after + timedelta(days=day + 1)
        if start.astimezone(zone).utcoffset() != end.astimezone(zone).utcoffset():
            change = _offset_change(start, end, zone)
            yield _wall(change - _SECOND, zone) + _SECOND, _wall(change, zone)


@cache
def _zone_names() -> dict[str, str]:
    # "localtime" would mean something else on each node.
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def _wall(instant: datetime, zone: ZoneInfo) -> datetime:
    return instant.astimezone(zone).replace(tzinfo=None, fold=0, microsecond=0)


def _readings(wall: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """Return `wall` as two instants: by the offset before a clock change, and by the one after.

    They are equal on most days. In a gap, the first is the later one.
    """
    return (
        wall.replace(tzinfo=zone, fold=0).astimezone(UTC),
        wall.replace(tzinfo=zone, fold=1).astimezone(UTC),
    )


def _first_shown(
    walls: WallTimes, start: datetime, zone: ZoneInfo, after: datetime
) -> datetime | None:
    coming = walls(start)
    # The years are limited, because every match of an expression may fall into a gap.
    while (wall := next(coming, None)) and wall.year <= after.year + SEARCHED_YEARS:
        early, late = _readings(wall, zone)
        if early > late:
            # The search goes on after the gap, which may hold thousands of matches.
            coming = walls(_wall(_offset_change(late, early, zone), zone) - _SECOND)
        elif late > after:
            return early if early > after else late
    return None


def _offset_change(start: datetime, end: datetime, zone: ZoneInfo) -> datetime:
    """Return the first second after `start` that has the offset of `end`."""
    start = start.replace(microsecond=0)
    offset = end.astimezone(zone).utcoffset()
    seconds = bisect_left(
        range((end - start) // _SECOND + 1),
        True,
        key=lambda second: (start + second * _SECOND).astimezone(zone).utcoffset() == offset,
    )
    return start + seconds * _SECOND
