"""How long the lease of an attempt with `survive_restart` lasts, as each side counts it."""

import os
import time
from datetime import timedelta

_MARGIN_SECONDS = 1


def can_survive() -> bool:
    """When the first process of a container ends, all the others are killed."""
    return os.getpid() != 1


def lease_end(survival: timedelta) -> float:
    """Ask before the transaction that writes the lease, so that this time comes before its end."""
    seconds = survival.total_seconds()
    return time.monotonic() + seconds - min(_MARGIN_SECONDS, seconds / 10)


def lease_grace(survival: timedelta, stop_grace: timedelta) -> float:
    return min(stop_grace, survival / 10).total_seconds()
