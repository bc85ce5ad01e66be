"""A call asks for one run of a job at a later time, with its own arguments."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime, tzinfo
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator

from jobs.errors import Problem
from jobs.messages import Message, excerpt, message
from jobs.model import limits, refusals
from jobs.model.base import Input, Output
from jobs.model.definition import JobDefinition
from jobs.model.fields import CallKey, Duration, Moment, PlainJson, Timestamp, Variables
from jobs.model.pydantic_errors import BrokenRulesError

TAKES_NO_ARGUMENTS = message(
    "takes_no_arguments", "A call can bring args and kwargs only to a job with takes_arguments."
)


class CallRequest(Input):
    at: Moment | None = None
    """When it is due. Without an offset, it is read in the job's zone. A past time is due now."""
    delay: Duration | None = Field(None, examples=["2h"])
    """How long from now it is due. Give this or `at`; with neither, it is due now."""
    key: CallKey | None = Field(None, examples=["order-7"])
    """A name by which to find and cancel it. The default is a random one."""
    replace: bool = False
    """Take the place of a call that waits under this key. Otherwise that one is kept."""
    params: Variables = Field(default_factory=dict)
    """Values for parameters that the job declares."""
    args: PlainJson[list[Any]] = Field(default_factory=list)
    """They replace the job's own."""
    kwargs: PlainJson[dict[str, Any]] = Field(default_factory=dict)
    """They are added to the job's own."""

    @model_validator(mode="after")
    def _one_time_and_small(self) -> Self:
        if self.at is not None and self.delay is not None:
            raise BrokenRulesError([Problem(refusals.TWO_ENDS, "delay")])
        sizes = {
            name: len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
            for name, value in self.inputs().items()
        }
        if sum(sizes.values()) > limits.CALL_BYTES:
            largest = max(sizes, key=sizes.__getitem__)
            raise BrokenRulesError([Problem(refusals.too_many_bytes(limits.CALL_BYTES), largest)])
        return self

    def inputs(self) -> dict[str, Any]:
        given = {"params": self.params, "args": self.args, "kwargs": self.kwargs}
        return {name: value for name, value in given.items() if value}

    def problems_for(self, job: JobDefinition, prefix: str = "") -> Iterator[Problem]:
        yield from unknown_params(job, self.params, prefix)
        if (self.args or self.kwargs) and not job.takes_arguments:
            yield Problem(TAKES_NO_ARGUMENTS, prefix + ("args" if self.args else "kwargs"))


class CallsRequest(Input):
    calls: list[CallRequest] = Field(max_length=limits.CALLS_PER_REQUEST)
    """All of them are saved, or none."""


class CancelAllQuery(Input):
    all: bool = False
    """It must be true, so that a key which is empty by mistake cancels nothing."""


class Call(Output):
    job: str
    key: str = Field(examples=["order-7"])
    due_at: Timestamp
    params: dict[str, str] = Field(default_factory=dict)
    args: list[Any] = Field(default_factory=list)
    kwargs: dict[str, Any] = Field(default_factory=dict)
    created_by: str
    created_at: Timestamp

    def inputs_in_brief(self) -> str:
        as_json = partial(json.dumps, ensure_ascii=False)
        named = (f"{name}={as_json(value)}" for name, value in (self.kwargs | self.params).items())
        return ", ".join([*map(as_json, self.args), *named])


class ScheduledCall(Call):
    """The call that waits under a key, once a request has been dealt with."""

    created: bool
    """It is false if an earlier call was kept."""
    replaced: bool = False
    """It has taken the place of an earlier call."""

    def outcome(self, zone: tzinfo | None = None) -> Message:
        due_at = self.due_at.astimezone(zone)
        if self.created:
            return call_waits(self.key, due_at)
        return message(
            "call_kept",
            "A call with the key “{key}” is waiting already, and was kept. It is due at {time}.",
            key=excerpt(self.key),
            time=due_at,
        )


class ScheduledCalls(Output):
    calls: list[ScheduledCall]
    """One for each call of the request, in its order."""


class CancelledCalls(Output):
    count: int


def unknown_params(
    job: JobDefinition, given: Mapping[str, str], prefix: str = ""
) -> Iterator[Problem]:
    for name in given:
        if name not in job.params:
            refusal = message(
                "unknown_param", "The job declares no parameter “{name}”.", name=excerpt(name)
            )
            yield Problem(refusal, f"{prefix}params.{name}")


def call_waits(key: str, due_at: datetime) -> Message:
    return message(
        "call_waits", "The call “{key}” is due at {time}.", key=excerpt(key), time=due_at
    )
