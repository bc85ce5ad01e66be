"""Reads what jobs have under way, which is what their overlap rules depend on."""

from collections.abc import Collection

from sqlalchemy import bindparam, func, select

from jobs.model.run import Status
from jobs.rules.overlap import ActiveTask, Activity
from jobs.store.db.batch import among, columns_for
from jobs.store.db.schema import attempt_is_active, attempts, run_is_active, run_is_of_a_call, runs
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import constant

_ACTIVITY = (
    select(
        runs.c.job_id,
        func.count(),
        func.count().filter(runs.c.status == constant(Status.QUEUED), ~run_is_of_a_call),
        func.min(runs.c.id),
        func.min(runs.c.id).filter(runs.c.status == constant(Status.RUNNING)),
    )
    .where(among(runs.c.job_id, bindparam("job_ids")), run_is_active)
    .group_by(runs.c.job_id)
)
# A workflow that waits for an approval has no active attempt, and still is in the way.
_ACTIVE_TASKS = (
    select(
        *columns_for(
            ActiveTask,
            attempts,
            run_id=runs.c.id,
            node=func.coalesce(attempts.c.node, attempts.c.pinned_node),
            is_call=run_is_of_a_call,
        )
    )
    .outerjoin_from(runs, attempts, (attempts.c.run_id == runs.c.id) & attempt_is_active)
    .where(runs.c.job_id == bindparam("job_id"), run_is_active)
)


def activity_of(tx: Transaction, job_ids: Collection[str]) -> dict[str, Activity]:
    """A job that has no active run is left out."""
    found = tx.execute(_ACTIVITY, {"job_ids": job_ids})
    return {
        job_id: Activity(runs=count, waiting=waiting, oldest_run=oldest, oldest_running=running)
        for job_id, count, waiting, oldest, running in found
    }


def active_tasks(tx: Transaction, job_id: str) -> list[ActiveTask]:
    return list(map(ActiveTask._make, tx.execute(_ACTIVE_TASKS, {"job_id": job_id})))
