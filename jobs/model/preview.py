"""A request to see what a schedule would do before any job has it, and the answer."""

from typing import Annotated

from pydantic import Field

from jobs.model import limits
from jobs.model.base import Notice, Output
from jobs.model.fields import WHOLE, Key, Moment, Name, Several, Timestamp
from jobs.model.timing import Timing


class PreviewRequest(Timing):
    name: Name | None = None
    """The job's name, which decides the times of `jitter` and of an expression with H."""
    after: Moment | None = None
    """The default is now."""
    count: Annotated[int, Field(ge=1, le=limits.PREVIEW_TIMES), WHOLE] = 5
    blackouts: Several[Key] = Field(default_factory=list)
    """Names of calendars."""


class BlackedOut(Output):
    time: Timestamp
    calendar: str


class Moved(Output):
    time: Timestamp
    moved_from: list[Timestamp]


class Preview(Output):
    times: list[Timestamp]
    skipped: list[BlackedOut] = Field(default_factory=list)
    """The due times that a calendar blacks out."""
    moved: list[Moved] = Field(default_factory=list)
    """The due times to which `on_blackout` has moved others."""
    description: str = Field(examples=["At 02:30"])
    warnings: list[Notice]
    timezone: str
