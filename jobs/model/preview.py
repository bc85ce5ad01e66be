"""What a schedule would do, before any job has it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import Annotated

from pydantic import Field

from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model import limits, refusals
from jobs.model.base import Notice, Output
from jobs.model.calendars import Blackouts, blackout_at, calendar_not_found
from jobs.model.definition import Timing, in_zone
from jobs.model.fields import WHOLE, Key, Moment, Name, Several, Timestamp
from jobs.schedule.description import describe
from jobs.schedule.warnings import schedule_warnings


class PreviewRequest(Timing):
    name: Name | None = None
    """The job's name, which decides the times of an expression with H."""
    after: Moment | None = None
    """The default is now."""
    count: Annotated[int, Field(ge=1, le=limits.PREVIEW_TIMES), WHOLE] = 5
    blackouts: Several[Key] = Field(default_factory=list)
    """Names of calendars."""


class BlackedOut(Output):
    time: Timestamp
    calendar: str


class Preview(Output):
    times: list[Timestamp]
    skipped: list[BlackedOut] = Field(default_factory=list)
    """Those of the times that a calendar blacks out."""
    description: str = Field(examples=["At 02:30"])
    warnings: list[Notice]
    timezone: str


def preview(
    request: PreviewRequest,
    *,
    now: datetime,
    default_zone: str,
    calendars: Mapping[str, Blackouts] | None = None,
) -> Preview:
    if not (request.cron or request.every or request.at):
        raise InvalidInputError.at("cron", refusals.REQUIRED)
    calendars = calendars or {}
    if unknown := [name for name in request.blackouts if name not in calendars]:
        raise InvalidInputError.at("blackouts", calendar_not_found(unknown[0]))
    request = request.with_zone(default_zone)
    zone = request.schedule(anchor=now).zone
    after = in_zone(request.after or now, zone)
    schedule = request.schedule(anchor=after.replace(microsecond=0))
    times = [time.astimezone(zone) for time in islice(schedule.times_after(after), request.count)]
    names = list(dict.fromkeys(request.blackouts))
    _check_comparisons(len(times), (calendars[name] for name in names))
    return Preview(
        times=times,
        skipped=[
            BlackedOut(time=time, calendar=name)
            for time in times
            if (name := blackout_at(time, zone, names, calendars))
        ],
        description=describe(schedule),
        warnings=[Notice.of(warning) for warning in schedule_warnings(schedule, now=after)],
        timezone=zone.key,
    )


def _check_comparisons(times: int, calendars: Iterable[Blackouts]) -> None:
    """Each time is compared with each range and weekly window, and calendars can have many."""
    spans = sum(len(each.ranges) + len(each.weekly) for each in calendars)
    if times * spans > limits.PREVIEW_COMPARISONS:
        refusal = message(
            "preview_too_long",
            "With these calendars, a preview can show {limit} times at most.",
            limit=limits.PREVIEW_COMPARISONS // spans,
        )
        raise InvalidInputError.at("count", refusal)
