"""The migration of a database with 1,000,000 runs that the last release made."""

import time
from datetime import timedelta
from typing import Any

from sqlalchemy import func, select

from benchmarks.bursts import NewDatabase
from benchmarks.figures import due_in
from benchmarks.ours import Cluster, cluster
from benchmarks.scale import add_history
from jobs.store.db.schema import attempts, runs
from tests.releases.installing import RELEASES

_JOBS, _DAYS = 10_000, 100
_TICKING_JOBS, _TICKING_SECONDS = 10, 40
_RELEASE = RELEASES[-1]
_RETENTION = f"{2 * _DAYS}d"
_AS_RELEASED: dict[str, Any] = {"python": _RELEASE.python, "retention": _RETENTION}


def measure(sqlite: NewDatabase, postgres: NewDatabase) -> dict[str, Any]:
    _RELEASE.install()
    return {"SQLite": _after_a_stop(sqlite()), "PostgreSQL": _beside_a_released_node(postgres())}


def _after_a_stop(url: str) -> dict[str, float]:
    with cluster(url, **_AS_RELEASED) as old:
        _fill(old)
    return {"first start, s": _seconds_to_start(url), "next start, s": _seconds_to_start(url)}


def _beside_a_released_node(url: str) -> dict[str, float]:
    """It fails unless each due time of the released node has one attempt, which succeeded."""
    with cluster(url, **_AS_RELEASED, labels="old") as old:
        _fill(old)
        start = due_in(3)
        end = start + timedelta(seconds=_TICKING_SECONDS - 1)
        ticking = {"every": "1s", "not_before": str(start), "not_after": str(end)}
        for number in range(_TICKING_JOBS):
            old.api.add("true", f"ticks-{number}", **ticking, overlap="allow", target="old")
        time.sleep(10)
        figures = {"first start, s": _seconds_to_start(url)}
        if time.time() > end.timestamp():
            raise RuntimeError("The released node's jobs ended before the migration did.")
        figures["next start, s"] = _seconds_to_start(url)
        count = _TICKING_JOBS * _TICKING_SECONDS
        lateness = old.lateness(count, runs.c.due_at >= start)
        tried = old.scalar(select(func.count()).where(attempts.c.due_at >= start))
        if (len(lateness), tried) != (count, count) or old.api.events("duty.failed"):
            raise RuntimeError("The released node did not work on as it should.")
    return figures | {"due times": count, "the released node's latest start, s": max(lateness)}


def _fill(old: Cluster) -> None:
    old.store_jobs(_JOBS)
    add_history(old, days=_DAYS)


def _seconds_to_start(url: str) -> float:
    began = time.monotonic()
    with cluster(url, name="new", retention=_RETENTION) as new:
        seconds = time.monotonic() - began
        if new.scalar(select(func.count()).select_from(runs)) < _JOBS * _DAYS:
            raise RuntimeError("Runs are missing after the migration.")
    return seconds
