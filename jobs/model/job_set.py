"""A set of jobs to apply, as a job file or a request holds them, and what applying changed."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from jobs.errors import Problem
from jobs.messages import message
from jobs.model import limits
from jobs.model.base import Input, Notice, Output
from jobs.model.definition import JobDefinition
from jobs.model.fields import (
    WHOLE,
    Instant,
    Key,
    Line,
    Moment,
    Name,
    Prose,
    Timestamp,
    VariableName,
)
from jobs.model.pydantic_errors import BrokenRulesError
from jobs.model.resources import (
    SECTIONS,
    CalendarEntry,
    ChannelEntry,
    ChannelName,
    Confidential,
    Owned,
    SecretEntry,
    Section,
    TeamEntry,
)
from jobs.model.versioning import VersionedRequest

PoolLimit = Annotated[int, Field(ge=0, le=limits.INTEGER), WHOLE]


class JobEntry(JobDefinition):
    """A job in a set: its definition, and what only applying it needs to know."""

    renamed_from: Name | None = None
    """The job's earlier name. It keeps its id and its history."""
    source: Line | None = None
    """The job's own source, in a set that comes from several."""
    from_crontab: Annotated[str, Field(max_length=limits.NAME_LENGTH)] | None = None
    """Marks a crontab's line, and gives the prefix of its made-up name, which may be empty.

    If the line is stored already under another name, it keeps that name.
    """
    pause_reason: Prose | None = None
    """Why the job has `enabled: false`."""
    id: Key | None = None
    """The id to keep, for a job that is imported from another system."""
    created_by: Name | None = None
    """Who created the job in the other system. Like the next three fields, it needs `id`."""
    created_at: Instant | None = None
    updated_by: Name | None = None
    updated_at: Instant | None = None


class PoolSetting(Input):
    limit: PoolLimit = Field(examples=[4])
    """How many attempts may run at once, across all nodes."""


class PoolRequest(PoolSetting, VersionedRequest):
    """A pool's new limit."""


class PoolEntry(PoolSetting):
    """A pool in a set."""

    if_missing: bool = False
    """Only create the pool: one that exists keeps its limit."""


def _pool_setting(value: object) -> object:
    """Let people write `crawler: 4` for `crawler: {limit: 4}`."""
    return value if isinstance(value, dict) else {"limit": value}


class JobSet(Input):
    jobs: list[JobEntry] = Field(max_length=limits.JOBS_PER_APPLY)
    pools: dict[
        Key, Annotated[PoolEntry, BeforeValidator(_pool_setting, PoolEntry | PoolLimit)]
    ] = Field(default_factory=dict, max_length=limits.VARIABLES)
    teams: dict[Key, TeamEntry] = Field(default_factory=dict, max_length=limits.VARIABLES)
    calendars: dict[Key, CalendarEntry] = Field(default_factory=dict, max_length=limits.LIST_ITEMS)
    channels: dict[ChannelName, ChannelEntry] = Field(
        default_factory=dict, max_length=limits.VARIABLES
    )
    secrets: dict[VariableName, SecretEntry] = Field(
        default_factory=dict, max_length=limits.VARIABLES
    )

    def unread_values(self) -> list[str]:
        """Name the resources that only say where their value is."""
        places: dict[str, Confidential] = {
            **{f"channels.{name}.url": each.url for name, each in self.channels.items()},
            **{f"secrets.{name}": each for name, each in self.secrets.items()},
        }
        return [field for field, place in places.items() if place.from_env or place.from_file]

    def resources(self) -> Iterator[tuple[Section, str, Owned]]:
        for section in SECTIONS:
            yield from ((section, name, entry) for name, entry in getattr(self, section).items())

    @model_validator(mode="after")
    def _each_job_once(self) -> Self:
        if problems := list(self._repeats()):
            raise BrokenRulesError(problems)
        return self

    def _repeats(self) -> Iterator[Problem]:
        for field in ("name", "id", "renamed_from"):
            seen = set()
            for index, job in enumerate(self.jobs):
                value = getattr(job, field)
                if value is not None and value in seen:
                    yield Problem(
                        message("repeated_job", "An earlier job has “{value}” too.", value=value),
                        f"jobs.{index}.{field}",
                    )
                seen.add(value)


class ApplyRequest(JobSet):
    source: Line | None = Field(None, examples=["deploy/jobs.yaml"])
    """Where the jobs come from. Pruning touches only jobs of the same source."""
    team: Key | None = None
    """The set belongs to this team, and nothing outside the team is touched."""
    prune: bool = False
    """Remove the jobs of this source that are not in the set."""
    sync: bool = False
    """The set is all that an application has in `source`. This prunes even if the set is empty,
    and lets a removed job's running scripts finish.
    """
    dry_run: bool = False
    not_before: Moment | None = None
    """The `not_before` of each job that has none, so that all take over from cron at one instant.
    """
    expected_version: str | None = Field(None, max_length=limits.NAME_LENGTH)
    """The `version` of a dry run. If the changes would now be other ones, the answer is 409."""


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REMOVE = "remove"


class FieldChange(Output):
    field: str
    before: Any
    after: Any


class JobChange(Output):
    name: str
    team: str | None = None
    action: Action
    fields: list[FieldChange] = Field(default_factory=list)
    next_before: list[Timestamp] | None = None
    """The next due times before and after, where an update moves them."""
    next_after: list[Timestamp] | None = None
    warnings: list[Notice] = Field(default_factory=list)


class ResourceChange(Output):
    section: str = Field(examples=["calendars"])
    name: str
    action: Action
    fields: list[FieldChange] = Field(default_factory=list)
    """A secret's `value` and a channel's `url` are listed with null on both sides."""


class ResourceWarning(Notice):
    section: str
    name: str


class ApplyResult(Output):
    changes: list[JobChange]
    unchanged: int
    pools: list[FieldChange] = Field(default_factory=list)
    """The pools whose limits changed."""
    resources: list[ResourceChange] = Field(default_factory=list)
    """The calendars, channels and secrets that changed."""
    warnings: list[ResourceWarning] = Field(default_factory=list)
    dry_run: bool
    version: str | None = None
    """A dry run has one. Send it as `expected_version` to apply just what the dry run showed."""
