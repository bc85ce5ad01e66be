"""What a job does about failure, overlap, downtime and shutdown."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Self

from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from jobs.model import limits
from jobs.model.base import Input
from jobs.model.fields import WHOLE, Duration
from jobs.schedule.durations import write_duration

_JITTER = 0.1
_DEFAULT_MAX_DELAY = timedelta(minutes=10)


class Overlap(StrEnum):
    SKIP = "skip"
    QUEUE = "queue"
    REPLACE = "replace"
    ALLOW = "allow"


class CatchUp(StrEnum):
    NONE = "none"
    LATEST = "latest"
    ALL = "all"


class OnBlackout(StrEnum):
    SKIP = "skip"
    PREVIOUS = "previous"
    NEXT = "next"


class OnShutdown(StrEnum):
    STOP = "stop"
    REQUEUE = "requeue"


class RunOn(StrEnum):
    ONE = "one"
    EACH = "each"


class CronDays(StrEnum):
    EITHER = "either"
    BOTH = "both"


class Retry(Input):
    attempts: Annotated[int, Field(ge=1, le=limits.ATTEMPTS), WHOLE] = 1
    """How many attempts a task gets, counting the first."""
    delay: Duration = timedelta(seconds=10)
    """The wait before the second attempt."""
    factor: Annotated[float, Field(ge=1, le=1000, allow_inf_nan=False)] = 2
    """Each further wait is this many times the one before."""
    max_delay: Duration = _DEFAULT_MAX_DELAY
    """Waits stop growing here. Left out, it is 10 minutes or `delay`, whichever is longer."""

    @model_validator(mode="after")
    def _imply_max_delay(self) -> Self:
        if "max_delay" not in self.model_fields_set:
            vars(self)["max_delay"] = self._implied_max_delay
        return self

    @model_serializer(mode="wrap")
    def _write_max_delay_unless_implied(  # type: ignore[no-untyped-def]
        self, write: SerializerFunctionWrapHandler, info: SerializationInfo
    ):  # With a return type, Pydantic would take that for the model's schema.
        data = write(self)
        if info.exclude_defaults:
            data.pop("max_delay", None)
            if self.max_delay != self._implied_max_delay:
                as_json = info.mode_is_json()
                data["max_delay"] = write_duration(self.max_delay) if as_json else self.max_delay
        return data

    @property
    def _implied_max_delay(self) -> timedelta:
        return max(_DEFAULT_MAX_DELAY, self.delay)

    def wait_after(self, failures: int, *, chance: float) -> timedelta:
        """Return the wait after that many failures. `chance`, from 0 to 1, adds up to a tenth."""
        growth = self.factor ** min(failures - 1, 100)
        seconds = min(self.delay.total_seconds() * growth, self.max_delay.total_seconds())
        return timedelta(seconds=seconds * (1 + _JITTER * chance))
