"""Works out what a schedule would do, before any job has it."""

from collections.abc import Mapping
from datetime import datetime
from itertools import islice

from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model import limits, refusals
from jobs.model.base import Notice
from jobs.model.calendars import Blackouts, calendar_not_found
from jobs.model.preview import BlackedOut, Moved, Preview, PreviewRequest
from jobs.model.timing import in_zone
from jobs.rules.blackouts import JobBlackouts
from jobs.schedule.description import describe
from jobs.schedule.warnings import schedule_warnings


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
    blackouts = JobBlackouts(schedule, request.blackouts, calendars, request.on_blackout)
    found = list(islice(schedule.times_after(after), request.count))
    _check_comparisons(len(found), blackouts.spans)
    if blackouts.times is not schedule:
        found = list(islice(blackouts.times.times_after(after), request.count))
    times = [time.astimezone(zone) for time in found]
    return Preview(
        times=times,
        skipped=[
            BlackedOut(time=time, calendar=name)
            for time in times
            if (name := blackouts.calendar_at(time))
        ],
        moved=[
            Moved(time=time.astimezone(zone), moved_from=[each.astimezone(zone) for each in others])
            for time, others in blackouts.moves_to(found).items()
        ],
        description=describe(schedule),
        warnings=[Notice.of(warning) for warning in schedule_warnings(schedule, now=after)],
        timezone=zone.key,
    )


def _check_comparisons(times: int, spans: int) -> None:
    """Each time is compared with each range and weekly window, and calendars can have many."""
    if times * spans > limits.PREVIEW_COMPARISONS:
        refusal = message(
            "preview_too_long",
            "With these calendars, a preview can show {limit} times at most.",
            limit=limits.PREVIEW_COMPARISONS // spans,
        )
        raise InvalidInputError.at("count", refusal)
