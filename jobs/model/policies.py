"""What a job does about failure, overlap, downtime and shutdown."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from jobs.model import limits
from jobs.model.base import Input
from jobs.model.fields import WHOLE, Duration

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
    """Waits stop growing here."""

    def wait_after(self, failures: int, *, chance: float) -> timedelta:
        """The wait after that many failures. `chance`, from 0 to 1, adds up to a tenth."""
        # Someone who sets only `delay: 1h` means an hour, not the default ceiling.
        ceiling = self.max_delay
        if ceiling == _DEFAULT_MAX_DELAY:
            ceiling = max(ceiling, self.delay)
        growth = self.factor ** min(failures - 1, 100)
        seconds = min(self.delay.total_seconds() * growth, ceiling.total_seconds())
        return timedelta(seconds=seconds * (1 + _JITTER * chance))
