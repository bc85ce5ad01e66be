"""What is measured of a burst."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple


class Burst(NamedTuple):
    p99_ms: float
    per_second: float

    @classmethod
    def of(cls, lateness: Sequence[float]) -> "Burst":
        """From the seconds between the due time and each script's start."""
        return cls(percentile(lateness, 99) * 1000, len(lateness) / max(lateness))


def percentile(values: Sequence[float], rank: float) -> float:
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1]


def due_in(seconds: float) -> datetime:
    return datetime.fromtimestamp(math.ceil(time.time() + seconds), UTC)


def check_in_time(due: datetime) -> None:
    if time.time() > due.timestamp() - 0.2:
        raise RuntimeError("Setting up took until the due time. Is the machine busy?")
