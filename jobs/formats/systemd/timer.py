"""Turns the settings of a timer into a job's schedule."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from jobclock.durations import LONGEST
from jobs.errors import Problem
from jobs.formats.systemd.units import Setting, Unit, at_its_line, time_span
from jobs.messages import message
from jobs.schedule.cron import REBOOT, START
from jobs.schedule.durations import write_duration
from jobs.schedule.on_calendar import PREFIX, CalendarEvent, parse_on_calendar
from jobs.schedule.zones import clock_changes, find_zone

_EVENTS = {"OnBootSec": REBOOT, "OnStartupSec": REBOOT, "OnActiveSec": START}
_INTERVALS = ("OnUnitActiveSec", "OnUnitInactiveSec")
_TIMES = ("OnCalendar", *_EVENTS, *_INTERVALS)

_DELAY_IS_LOST = message("timer_delay_lost", "The job starts at once, without this delay.")
_FROM_THE_START = message(
    "timer_interval_from_start", "The interval now counts from each start, not from each end."
)
_ONE_KIND = message(
    "timer_time_lost", "A job has one kind of schedule, so this time is not carried over."
)


class Timing(NamedTuple):
    fields: dict[str, Any]
    delay: timedelta
    """The script must wait this long first, since a start event has no delay of its own."""
    warnings: list[Problem]


def timing_of(timer: Unit, *, zone: str, now: datetime) -> Timing:
    given = _times_in_force(timer)
    fields: dict[str, Any] = {"timezone": zone}
    calendars = [each for each in given if each.key == "OnCalendar"]
    events = [each for each in given if each.key in _EVENTS]
    intervals = [each for each in given if each.key in _INTERVALS]
    delay, warnings, left_out = timedelta(), [], []
    if calendars:
        fields |= _calendar_fields(calendars, zone, now)
        if events:
            cron = fields["cron"]
            fields["cron"] = [
                *([cron] if isinstance(cron, str) else cron),
                *dict.fromkeys(_EVENTS[each.key] for each in events),
            ]
        warnings += [each.problem(_DELAY_IS_LOST) for each in events if _span(each)]
        left_out = intervals
    elif intervals:
        shortest = min(intervals, key=_span)
        fields["every"] = write_duration(_span(shortest))
        if shortest.key == "OnUnitInactiveSec":
            warnings.append(shortest.problem(_FROM_THE_START))
        left_out = [each for each in given if each is not shortest]
    elif events:
        first = min(events, key=_span)
        fields["cron"], delay = _EVENTS[first.key], _span(first)
        left_out = [each for each in events if each is not first]
    else:
        warnings.append(
            Problem(
                message(
                    "timer_without_time", "This timer has no time, so the job runs only on demand."
                )
            )
        )
    warnings += [each.problem(_ONE_KIND) for each in left_out]
    if (delayed := timer.last("RandomizedDelaySec")) and _span(delayed):
        if calendars or intervals:
            fields["jitter"] = write_duration(_span(delayed))
        else:
            timer.leave("RandomizedDelaySec")
    timer.each("FixedRandomDelay")
    if timer.flag("Persistent") and calendars:
        fields |= {"catch_up": "latest", "catch_up_window": write_duration(LONGEST)}
    elif not intervals or calendars:
        fields["catch_up"] = "none"
    return Timing(fields, delay, warnings)


def _times_in_force(timer: Unit) -> list[Setting]:
    """An empty value of any of these clears all of them."""
    given: list[Setting] = []
    for key in _TIMES:
        timer.each(key)
    for setting in timer.settings:
        if setting.key in _TIMES and setting.value:
            given.append(setting)
        elif setting.key in _TIMES:
            given.clear()
    return given


def _span(setting: Setting) -> timedelta:
    with at_its_line(setting):
        span = time_span(setting.value)
    return LONGEST if span is None else span


def _calendar_fields(settings: list[Setting], zone: str, now: datetime) -> dict[str, Any]:
    events = {}
    for setting in settings:
        with at_its_line(setting):
            events[PREFIX + setting.value] = parse_on_calendar(setting.value)
    if len(zones := {event.timezone or zone for event in events.values()}) == 1:
        zone = zones.pop()
    crons = {text: _same_cron(event, zone, now) for text, event in events.items()}
    lines = [cron or text for text, cron in crons.items()]
    fields: dict[str, Any] = {"cron": lines if len(lines) > 1 else lines[0], "timezone": zone}
    if any("*" not in (cron.split()[-3], cron.split()[-1]) for cron in crons.values() if cron):
        fields["cron_days"] = "both"
    return fields


def _same_cron(event: CalendarEvent, zone: str, now: datetime) -> str | None:
    """Cron is better known, but has other rules for the hour in which the clock changes."""
    cron = event.as_cron()
    if (
        not cron
        or event.timezone not in (None, zone)
        or not any(event.wall_times(now.replace(tzinfo=None)))
    ):
        return None
    for change in clock_changes(find_zone(zone), now, days=366):
        if (
            min(change).hour in event.hours
            or (max(change) - timedelta(seconds=1)).hour in event.hours
        ):
            return None
    return cron
