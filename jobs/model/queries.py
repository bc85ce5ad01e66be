"""How lists are filtered and paged."""

from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator, Field

from jobs.model import limits
from jobs.model.base import Input
from jobs.model.fields import CallKey, Instant, Moment, SearchText, as_list
from jobs.model.run import Status


def _comma_separated(value: object) -> object:
    items = as_list(value)
    if isinstance(items, list) and all(isinstance(item, str) for item in items):
        return [part.strip() for item in items for part in item.split(",")]
    return items


Statuses = Annotated[
    list[Status], Field(max_length=limits.LIST_ITEMS), BeforeValidator(_comma_separated)
]


class JobState(StrEnum):
    ENABLED = "enabled"
    PAUSED = "paused"
    RUNNING = "running"
    FAILING = "failing"
    UNREADABLE = "unreadable"


class PageQuery(Input):
    limit: int = Field(100, ge=1, le=limits.PAGE_ITEMS)
    cursor: SearchText | None = None
    """The `next_cursor` or `previous_cursor` of another page."""


class TeamQuery(PageQuery):
    team: SearchText | None = None


class JobQuery(PageQuery):
    q: SearchText | None = None
    """Text in the name, description, tags or script, in any letter case."""
    tag: SearchText | None = None
    state: JobState | None = None
    """`running` includes jobs with a queued run."""
    last_status: Statuses = Field(default_factory=list)
    source: SearchText | None = None
    team: SearchText | None = None


class RunQuery(PageQuery):
    job: SearchText | None = None
    """The id or the name of a job, which may have been deleted."""
    q: SearchText | None = None
    """Text that a search for jobs would find, part of a deleted job's name, or a call's key."""
    node: SearchText | None = None
    """The id of a node. Only the active runs that it has claimed an attempt of are listed."""
    status: Statuses = Field(default_factory=list)
    since: Instant | None = None
    """Only runs that were due at or after this time are listed."""
    until: Instant | None = None
    """Only runs that were due before this time are listed."""


class CallQuery(PageQuery):
    q: SearchText | None = None
    """A key. If no call has exactly that one, it is text in the key or in the arguments."""


class AuditQuery(PageQuery):
    actor: SearchText | None = None
    action: SearchText | None = None
    subject: SearchText | None = None
    """The whole name. A renamed job is found under each name that it has had."""
    q: SearchText | None = None
    """Text in the subject or the actor, in any letter case. It follows renames too."""
    since: Instant | None = None
    """Only entries from this time on are listed."""
    until: Instant | None = None
    """Only entries before this time are listed."""


class OutputQuery(Input):
    follow: bool = False
    """Go on sending until the run has ended."""
    step: SearchText | None = None
    task: int | None = Field(None, ge=0, le=limits.INTEGER)
    """With `step`, it counts within that step."""
    attempt: int | None = Field(None, ge=1, le=limits.INTEGER)
    """The attempt's number. The default is all of them."""


class WhyQuery(Input):
    at: Moment | None = None
    """The time to ask about. Without an offset, it is read in the job's zone."""
    call: CallKey | None = None
    """The key of a call to ask about, in place of a time."""
