"""A job as it is stored, and the next version that each kind of change makes of it."""

import random
import time
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Self

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.job import UNREADABLE_JOB_CODE
from jobs.rules.catch_up import MERELY_LATE
from jobs.rules.job_rules import JobRules
from jobs.rules.reasons import KEPT_FOR_CALLS
from jobs.rules.unreadable import Unreadable
from jobs.schedule.triggers import Schedule

_PASSING_CAUSES = (UNREADABLE_JOB_CODE, KEPT_FOR_CALLS.code)


@dataclass(frozen=True)
class Pause:
    by: str
    at: datetime
    reason: Message | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class StoredVersion:
    """A job as it was after one change. Pausing and resuming are changes too."""

    id: str
    version: int
    definition: JobDefinition
    anchor: datetime | None
    pause: Pause | None
    updated_by: str
    updated_at: datetime
    unreadable: Unreadable | None = field(default=None, kw_only=True)
    """If this is set, `definition` may hold only a part of what was stored."""

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def team(self) -> str | None:
        return self.definition.team

    @cached_property
    def rules(self) -> JobRules:
        stored = self.unreadable.rules if self.unreadable else None
        return stored or JobRules.of(self.definition, self.anchor)

    @property
    def enabled_once_mended(self) -> bool:
        """A pause that the service made ends with its cause, when the job is saved again."""
        reason = self.pause.reason if self.pause else None
        return self.definition.enabled or bool(reason and reason.code in _PASSING_CAUSES)


@dataclass(frozen=True)
class StoredJob(StoredVersion):
    source: str | None
    created_by: str
    created_at: datetime
    next_run_at: datetime | None
    takeover_at: datetime | None = None
    """The `not_before` that an apply gave it, which later applies keep."""

    @classmethod
    def new(cls, definition: JobDefinition, *, by: str, now: datetime, **fields: Any) -> Self:
        anchor = _anchor(definition, now)
        defaults: dict[str, Any] = {
            "id": _new_id(),
            "version": 1,
            "source": None,
            "pause": None if definition.enabled else Pause(by, now),
            "created_by": by,
            "created_at": now,
            "updated_by": by,
            "updated_at": now,
        }
        return cls(
            definition=definition,
            anchor=anchor,
            next_run_at=_just_due(definition, now) or _first_due(definition, anchor, now),
            **(defaults | fields),
        )

    def revised(
        self, definition: JobDefinition, *, by: str, now: datetime, pause: Pause | None = None
    ) -> Self:
        """Return the next version, which is readable. A changed schedule counts from now."""
        same_interval = definition.every == self.definition.every
        job = replace(
            self,
            version=self.version + 1,
            definition=definition,
            anchor=self.anchor if same_interval else _anchor(definition, now),
            pause=None if definition.enabled else pause or self.pause or Pause(by, now),
            updated_by=by,
            updated_at=now,
            unreadable=None,
        )
        if job.has_times_of(self) and (self.next_run_at or not self.unreadable):
            return job
        just_due = _just_due(definition, now) if definition.at != self.definition.at else None
        return replace(job, next_run_at=just_due or _first_due(definition, job.anchor, now))

    def paused(self, pause: Pause) -> Self:
        definition = self.definition.model_copy(update={"enabled": False})
        job = self.revised(definition, by=pause.by, now=pause.at, pause=pause)
        return replace(job, unreadable=self.unreadable)

    def resumed(self, *, by: str, now: datetime) -> Self:
        """Resuming also mends damaged rules, but it cannot mend a damaged definition."""
        job = self.revised(self.definition.model_copy(update={"enabled": True}), by=by, now=now)
        lost = self.unreadable and self.unreadable.text is not None
        return replace(job, unreadable=self.unreadable) if lost else job

    def has_times_of(self, other: StoredVersion) -> bool:
        same_state = self.definition.enabled == other.definition.enabled
        moves = [
            (r.on_blackout, r.blackouts) if r.moves_times else None
            for r in (self.rules, other.rules)
        ]
        return same_state and self.rules.schedule == other.rules.schedule and moves[0] == moves[1]


def _new_id() -> str:
    """Ids rise, so that jobs which are created and due together are neighbours in each index."""
    return f"{time.time_ns() // 1000:013x}{random.getrandbits(28):07x}"


def _anchor(definition: JobDefinition, now: datetime) -> datetime | None:
    return now.replace(microsecond=0) if definition.every else None


def _just_due(job: JobDefinition, now: datetime) -> datetime | None:
    """A single time that passed while the request was on its way is merely late."""
    if job.enabled and job.at and now - MERELY_LATE < job.at <= now:
        return job.schedule(anchor=None).next_after(now - MERELY_LATE)
    return None


def _first_due(job: JobDefinition, anchor: datetime | None, now: datetime) -> datetime | None:
    return _next_after(job.schedule(anchor=anchor), now) if job.enabled else None


# An apply of many jobs asks this of few distinct schedules.
_next_after = lru_cache(maxsize=4096)(Schedule.next_after)
