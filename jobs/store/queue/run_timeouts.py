"""Finds the runs that have a `run_timeout`, and stops those that have passed it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select

from jobs.rules import reasons
from jobs.store.db.batch import columns_for
from jobs.store.db.schema import run_can_time_out, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue.locking import lock_runs
from jobs.store.queue.stop import stop_runs


class LimitedRun(NamedTuple):
    id: int
    started_at: datetime | None
    timeout_seconds: float | None
    """It is None if the column is damaged."""

    def seconds_left(self, now: datetime) -> float:
        if self.started_at is None or self.timeout_seconds is None:
            return float("inf")
        return self.timeout_seconds - (now - self.started_at).total_seconds()


_LIMITED = select(*columns_for(LimitedRun, runs)).where(
    run_can_time_out, runs.c.stop_reason.is_(None)
)


def limited_runs(tx: Transaction) -> list[LimitedRun]:
    return list(map(LimitedRun._make, tx.execute(_LIMITED)))


def time_out(tx: Transaction, overdue: Sequence[LimitedRun]) -> None:
    lock_runs(tx, [run.id for run in overdue])
    for run in overdue:
        limit = timedelta(seconds=max(run.timeout_seconds or 0, 0))
        stop_runs(tx, [run.id], reasons.run_timed_out(limit))
