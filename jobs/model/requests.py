"""The bodies of the requests that do not define jobs."""

from datetime import datetime
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from jobs.errors import InvalidInputError, Problem
from jobs.messages import message
from jobs.model import refusals
from jobs.model.access import Role
from jobs.model.base import Input
from jobs.model.fields import (
    Instant,
    Integer,
    Key,
    Name,
    PositiveDuration,
    Prose,
    Several,
    Value,
    VariableName,
    Variables,
)
from jobs.model.pydantic_errors import BrokenRulesError
from jobs.model.versioning import VersionedRequest


class _Ending(Input):
    """A request for something that ends at a time, or after a duration."""

    end_fields: ClassVar[tuple[str, str]] = ("until", "duration")

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if all(getattr(self, name) for name in self.end_fields):
            raise BrokenRulesError([Problem(refusals.TWO_ENDS, self.end_fields[1])])
        return self

    def end(self, now: datetime) -> datetime | None:
        time, duration = (getattr(self, name) for name in self.end_fields)
        end: datetime | None = now + duration if duration else time
        if end and end <= now:
            raise InvalidInputError.at(self.end_fields[0], refusals.PAST_TIME)
        return end


class StartRequest(Input):
    params: Variables = Field(default_factory=dict, examples=[{"DAY": "2027-01-31"}])
    """Values for parameters that the job declares."""


class RerunRequest(Input):
    from_failure: bool = False
    """Keep the values of the steps that succeeded, and run only the others."""


class RejectRequest(Input):
    reason: Prose | None = Field(None, examples=["The totals are too low."])


class PauseRequest(_Ending):
    reason: Prose | None = Field(None, examples=["The warehouse is being migrated."])
    until: Instant | None = None
    """When the job resumes by itself."""
    duration: PositiveDuration | None = None
    """How long it lasts from now. Give this or `until`."""


class SnoozeRequest(_Ending):
    until: Instant | None = None
    duration: PositiveDuration | None = Field(None, examples=["2h"])
    """How long it lasts from now. Give this or `until`."""


class RollbackRequest(Input):
    version: Integer = Field(examples=[3])
    """The version whose definition the job gets again."""
    expected_version: Integer | None = None
    """The job's current version, as the caller saw it. A stale one gets 409."""


class TokenRequest(_Ending):
    end_fields = ("expires_at", "expires_in")

    name: Key = Field(examples=["deploy"])
    role: Role
    expires_at: Instant | None = None
    expires_in: PositiveDuration | None = None
    team: Key | None = None
    """The role holds only in this team."""
    jobs: Annotated[Several[Name], Field(min_length=1)] | None = None
    """The role holds only for these jobs, and cannot be admin."""

    @model_validator(mode="after")
    def _one_scope(self) -> Self:
        if self.team and self.jobs:
            refusal = message("team_and_jobs", "Give a team or some jobs, not both.")
            raise BrokenRulesError([Problem(refusal, "jobs")])
        if self.jobs and self.role is Role.ADMIN:
            refusal = message(
                "admin_of_jobs",
                "Whoever may change a job can reach far more than that job. Choose operator or "
                "viewer, or give a team.",
            )
            raise BrokenRulesError([Problem(refusal, "role")])
        return self


class SecretRequest(VersionedRequest):
    value: Value = Field(examples=["correct horse"])


class Precondition(Input):
    version: Integer | None = None
    """The version that the change is based on. A stale one gets 409."""


class IdempotencyKey(Input):
    key: Annotated[str, Field(min_length=1, max_length=255)] | None = Field(
        None, alias="Idempotency-Key"
    )


class SecretName(Input):
    name: VariableName


class KeyName(Input):
    name: Key
