"""What a run reports, what a job expects of that, and the state that it keeps between attempts."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.model import refusals
from jobs.model.base import Input, Output
from jobs.model.fields import WHOLE, Timestamp, Value
from jobs.model.versioning import VersionedRequest
from jobs.report_limits import MOST_BYTES, MOST_NAMES, is_state_name

_LARGEST_NUMBER = 1e300

Amount = Annotated[int | FiniteFloat, WHOLE]


class Progress(Output):
    done: int | float
    total: int | float | None = None
    message: str | None = None
    ends_at: Timestamp | None = None
    """When the work will be done, if it goes on at its speed so far."""

    @property
    def share(self) -> float | None:
        """How much is done, from 0 to 1."""
        return min(self.done / self.total, 1) if self.total else None


def _percentage(value: object) -> str:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?%", str(value).strip())
    if not (match and 0 < float(match[1]) < 100):
        raise BadValueError(
            message("bad_percentage", "Write a percentage between 0 and 100, such as 50%.")
        )
    return f"{match[1]}%"


class ExpectedValue(Input):
    """With no field set, any number will do."""

    at_least: Amount | None = None
    at_most: Amount | None = None
    drop: Annotated[str, BeforeValidator(_percentage)] | None = Field(None, examples=["50%"])
    """How far the value may fall below the median of recent successes."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise BadValueError(message("bounds_reversed", "at_least is more than at_most."))
        return self


def numbers_in(values: Mapping[str, Any]) -> dict[str, float]:
    return {
        name: value
        for name, value in values.items()
        if type(value) in (int, float) and abs(value) < _LARGEST_NUMBER
    }


class State(Output):
    """The variables that a job's attempts have left for the next one."""

    values: dict[str, str]
    updated_at: Timestamp | None = None
    version: str
    """It changes with the values. Send it back as `expected_version`."""


def _state_name(name: str) -> str:
    if not is_state_name(name):
        raise BadValueError(
            message(
                "bad_state_name",
                "“{name}” cannot name state. Use A to Z, a to z, digits and _, and do not begin "
                "with a digit, JOB_ or JOBCLOCK_.",
                name=excerpt(name),
            )
        )
    return name


def _small_enough(values: dict[str, str]) -> dict[str, str]:
    if sum(len(name) + len(json.dumps(text)) for name, text in values.items()) > MOST_BYTES:
        raise BadValueError(refusals.too_many_bytes(MOST_BYTES))
    return values


class StateRequest(VersionedRequest):
    values: Annotated[
        dict[Annotated[str, AfterValidator(_state_name)], Value],
        Field(max_length=MOST_NAMES),
        AfterValidator(_small_enough),
    ]
    """They replace all of the state. An empty text removes its name."""
