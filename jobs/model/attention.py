"""What needs a person's attention: one account for the command line, the API and the console."""

from enum import StrEnum
from typing import Self

from pydantic import Field

from jobs.model import limits
from jobs.model.base import Input, Notice, Output
from jobs.model.fields import Timestamp


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    """Work is delayed, and may still get done with no help."""
    PROBLEM = "problem"
    """Work was not done, or will not be done until somebody acts."""


class ConcernKind(StrEnum):
    """The kinds in the order in which they are shown."""

    UNREADABLE = "unreadable"
    FAILING = "failing"
    UNEXPECTED = "unexpected"
    MISSED = "missed"
    STUCK = "stuck"
    UNDELIVERED = "undelivered"
    LOST_NODE = "lost_node"
    APPROVAL = "approval"
    LATE = "late"
    SLOW = "slow"
    RETRYING = "retrying"
    CALENDAR_ENDING = "calendar_ending"

    @property
    def severity(self) -> Severity:
        may_pass = (
            self.LOST_NODE,
            self.APPROVAL,
            self.LATE,
            self.SLOW,
            self.RETRYING,
            self.CALENDAR_ENDING,
        )
        return Severity.WARNING if self in may_pass else Severity.PROBLEM


class Concern(Output):
    subject: str = Field(examples=["nightly-backup"])
    """The name of the job, calendar, node or channel."""
    job_id: str | None = None
    run_id: int | None = None
    """The run that shows the cause."""
    at: Timestamp | None
    """When it last happened, or since when it has lasted."""
    reason: Notice


class Concerns(Output):
    """The concerns of one kind."""

    kind: ConcernKind
    severity: Severity
    total: int
    items: list[Concern]
    """The first few of `total`."""


class Attention(Output):
    at: Timestamp
    severity: Severity
    """The worst severity of any concern."""
    jobs: int
    nodes: int
    """How many nodes are running."""
    concerns: list[Concerns]
    """One entry for each kind that has any, problems first."""

    @classmethod
    def of(cls, concerns: list[Concerns], *, at: Timestamp, jobs: int, nodes: int) -> Self:
        worst = max((each.severity for each in concerns), key=list(Severity).index, default=None)
        return cls(at=at, severity=worst or Severity.OK, jobs=jobs, nodes=nodes, concerns=concerns)


class AttentionQuery(Input):
    limit: int = Field(8, ge=1, le=limits.PAGE_ITEMS)
    """How many concerns of each kind to list."""
    kind: ConcernKind | None = None
    """Look only for this kind."""
