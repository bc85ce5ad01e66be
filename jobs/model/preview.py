"""What a schedule would do, before any job has it."""

from datetime import datetime
from itertools import islice
from typing import Annotated

from pydantic import Field

from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model import limits
from jobs.model.base import Notice, Output
from jobs.model.definition import Timing, in_zone
from jobs.model.fields import WHOLE, Moment, Name, Timestamp
from jobs.schedule.description import describe
from jobs.schedule.warnings import schedule_warnings


class PreviewRequest(Timing):
    name: Name | None = None
    """The job's name, which decides the times of an expression with H."""
    after: Moment | None = None
    """The default is now."""
    count: Annotated[int, Field(ge=1, le=limits.PREVIEW_TIMES), WHOLE] = 5


class Preview(Output):
    times: list[Timestamp]
    description: str = Field(examples=["At 02:30"])
    warnings: list[Notice]
    timezone: str


def preview(request: PreviewRequest, *, now: datetime, default_zone: str) -> Preview:
    if not (request.cron or request.every or request.at):
        raise InvalidInputError.at("cron", message("required", "This field is required."))
    request = request.with_zone(default_zone)
    zone = request.schedule(anchor=now).zone
    after = in_zone(request.after, zone) or now
    schedule = request.schedule(anchor=after.replace(microsecond=0))
    return Preview(
        times=[
            time.astimezone(zone) for time in islice(schedule.times_after(after), request.count)
        ],
        description=describe(schedule),
        warnings=[Notice.of(warning) for warning in schedule_warnings(schedule, now=after)],
        timezone=zone.key,
    )
