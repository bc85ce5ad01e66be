"""Whatever changes an attempt's status, or a step, locks its run first."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, select

from jobs.messages import Message
from jobs.store.db.batch import among, columns_for
from jobs.store.db.schema import runs
from jobs.store.db.transaction import Transaction


class LockedRun(NamedTuple):
    id: int
    job_id: str
    job_name: str
    job_version: int
    due_at: datetime
    stop_reason: Message | None
    finished_at: datetime | None
    workflow: str | None


_LOCK = (
    select(*columns_for(LockedRun, runs))
    .where(among(runs.c.id, bindparam("run_ids")))
    .order_by(runs.c.id)
    .with_for_update(key_share=True)
)


def lock_runs(tx: Transaction, run_ids: Collection[int]) -> list[LockedRun]:
    """Return those that are active. Their claimed attempts cannot change under this lock."""
    found = map(LockedRun._make, tx.execute(_LOCK, {"run_ids": run_ids}).all())
    # With this test in the query, PostgreSQL would read the index of all active runs.
    return [run for run in found if run.finished_at is None]
