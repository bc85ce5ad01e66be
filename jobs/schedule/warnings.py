"""Schedules that are valid but probably not what their author meant."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from jobs.messages import Message, excerpt, message
from jobs.schedule.cron import Cron
from jobs.schedule.cron_fields import DAY, FIELDS, HOUR, MINUTE, SECOND
from jobs.schedule.triggers import Schedule
from jobs.schedule.zones import clock_changes, first_instant

_INTERVAL_UNITS = {
    SECOND.label.code: "s",
    MINUTE.label.code: "m",
    HOUR.label.code: "h",
    DAY.label.code: "d",
}


def schedule_warnings(schedule: Schedule, *, now: datetime) -> list[Message]:
    warnings = []
    for cron in schedule.crons:
        warnings += [*_day_warnings(cron), *_step_warnings(cron)]
        warnings += _clock_change_warnings(cron, schedule.zone, now)
    if schedule.triggers and schedule.next_after(now) is None:
        warnings.append(message("no_time_left", "This schedule has no due time left."))
    return warnings


def _day_warnings(cron: Cron) -> Iterator[Message]:
    day, weekday = cron.written[3], cron.written[5]
    if cron.either_day:
        yield message(
            "cron_either_day",
            "Both day fields are restricted, so the job runs when either matches: on the dates "
            "“{day}” and also on the weekdays “{weekday}”. To require both, set cron_days: both.",
            day=excerpt(day),
            weekday=excerpt(weekday),
        )
    if day == "?" and re.search(r"(?:^|[,-])[0-9]", weekday):
        yield message(
            "cron_quartz_weekday",
            "“?” suggests Quartz, where weekday 1 is Sunday. Here 1 is Monday, and 0 or 7 is "
            "Sunday. Write names such as MON to be sure.",
        )


def _step_warnings(cron: Cron) -> Iterator[Message]:
    for field, text in zip(FIELDS, cron.written, strict=True):
        step = max(map(int, re.findall(r"/([0-9]+)", text)), default=0)
        if step <= (field.wraps_after or field.high) - field.low + 1:
            continue
        if unit := _INTERVAL_UNITS.get(field.label.code):
            yield message(
                "cron_long_step_use_every",
                "The step {step} is longer than the {field} field, so only its first value "
                "matches. For a true interval, use every: {interval}.",
                step=step,
                field=field.label,
                interval=f"{step}{unit}",
            )
        else:
            yield message(
                "cron_long_step",
                "The step {step} is longer than the {field} field, so only its first value "
                "matches.",
                step=step,
                field=field.label,
            )


def _clock_change_warnings(cron: Cron, zone: ZoneInfo, now: datetime) -> Iterator[Message]:
    if not cron.fixed_time:
        return
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for jumps_from, jumps_to in _changes_in_a_year(zone, today):
        start, end = sorted((jumps_from, jumps_to))
        wall = next(cron.wall_times(start - timedelta(seconds=1)), end)
        instant = first_instant(wall, zone)
        if wall >= end or instant <= now:
            continue
        if jumps_from < jumps_to:
            yield message(
                "cron_time_skipped",
                "Daylight saving time skips {time} once in {zone}; the job then runs at {moment}.",
                time=f"{wall:%H:%M}",
                zone=zone.key,
                moment=instant.astimezone(zone),
            )
        else:
            yield message(
                "cron_time_repeated",
                "{time} comes twice in {zone} when daylight saving time ends; "
                "the job runs only the first time, at {moment}.",
                time=f"{wall:%H:%M}",
                zone=zone.key,
                moment=instant.astimezone(zone),
            )


@lru_cache(maxsize=64)
def _changes_in_a_year(zone: ZoneInfo, start: datetime) -> list[tuple[datetime, datetime]]:
    return list(clock_changes(zone, start, days=366))
