"""The bodies of the requests that do not define jobs."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from jobs.errors import Problem
from jobs.messages import message
from jobs.model.access import Role
from jobs.model.base import Input
from jobs.model.fields import (
    Instant,
    Integer,
    Key,
    PositiveDuration,
    Prose,
    Value,
    VariableName,
    Variables,
)
from jobs.model.validation import BrokenRulesError

PAST_TIME = message("past_time", "This time has passed already.")
_TWO_ENDS = message("two_ends", "Give a time or a duration, not both.")


class StartRequest(Input):
    params: Variables = Field(default_factory=dict, examples=[{"DAY": "2027-01-31"}])
    """Values for parameters that the job declares."""


class PauseRequest(Input):
    reason: Prose | None = Field(None, examples=["The warehouse is being migrated."])
    until: Instant | None = None
    """When the job resumes by itself."""
    duration: PositiveDuration | None = None
    """The same, counted from now."""

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if self.until and self.duration:
            raise BrokenRulesError([Problem(_TWO_ENDS, "duration")])
        return self


class RollbackRequest(Input):
    version: Integer = Field(examples=[3])
    """The version whose definition the job gets again."""


class TokenRequest(Input):
    name: Key = Field(examples=["deploy"])
    role: Role
    expires_at: Instant | None = None
    expires_in: PositiveDuration | None = None

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if self.expires_at and self.expires_in:
            raise BrokenRulesError([Problem(_TWO_ENDS, "expires_in")])
        return self


class SecretRequest(Input):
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
