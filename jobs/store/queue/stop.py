"""Ends runs early."""

from collections.abc import Collection, Sequence

from sqlalchemy import select, update

from jobs.messages import Message
from jobs.model.run import Status, StepStatus
from jobs.rules import reasons
from jobs.store.catalog import jobs
from jobs.store.db.batch import among
from jobs.store.db.schema import (
    attempt_has_begun,
    attempt_holder,
    attempt_is_claimed,
    attempts,
    run_is_active,
    run_is_scheduled,
    runs,
)
from jobs.store.db.transaction import Transaction
from jobs.store.queue import steps
from jobs.store.queue.finish import end_waiting_attempts, stop_attempts, update_runs
from jobs.store.queue.locking import LockedRun, lock_runs


def stop_runs(tx: Transaction, run_ids: Collection[int], reason: Message) -> list[int]:
    """Stop the runs and cancel their retries. Return those that were still active."""
    locked = lock_runs(tx, run_ids)
    fresh = [run._replace(stop_reason=reason) for run in locked if not run.stop_reason]
    if ids := [run.id for run in fresh]:
        tx.execute(update(runs).where(among(runs.c.id, ids)).values(stop_reason=reason))
        stop_attempts(tx, ids, reason)
        update_runs(tx, fresh)
    return [run.id for run in locked]


def stop_runs_of(tx: Transaction, job_id: str, reason: Message) -> list[int]:
    active = select(runs.c.id).where(runs.c.job_id == job_id, run_is_active)
    return stop_runs(tx, tx.execute(active).scalars().all(), reason)


def skip_unstarted_runs(
    tx: Transaction, job_ids: Collection[str], reason: Message, *, only_scheduled: bool
) -> None:
    """Skip the runs of which no node has claimed any attempt."""
    if not job_ids:
        return
    active = select(runs.c.id).where(among(runs.c.job_id, job_ids), run_is_active)
    if only_scheduled:
        active = active.where(run_is_scheduled)
    if untouched := _lock_unstarted(tx, tx.execute(active).scalars().all()):
        of_runs = among(attempts.c.run_id, (run.id for run in untouched))
        end_waiting_attempts(tx, of_runs, Status.SKIPPED, reason)
        update_runs(tx, untouched)


def end_if_no_longer_wanted(tx: Transaction, put_back: Sequence[LockedRun]) -> None:
    """Catch up on a stop, a pause or a removal that came while a node had the runs' attempts."""
    for run in put_back:
        if run.stop_reason:
            stop_attempts(tx, [run.id], run.stop_reason)
            update_runs(tx, [run])
    job_ids = {run.job_id for run in put_back}
    found = jobs.find_all(tx, "id", job_ids)
    for job in found:
        if job.pause:
            skip_unstarted_runs(tx, [job.id], reasons.paused(job.pause.by), only_scheduled=True)
    removed = job_ids - {job.id for job in found}
    skip_unstarted_runs(tx, removed, reasons.JOB_REMOVED, only_scheduled=False)


def stop_unstarted_runs(tx: Transaction, run_ids: Collection[int], reason: Message) -> list[int]:
    unstarted = _lock_unstarted(tx, run_ids) if run_ids else []
    return stop_runs(tx, [run.id for run in unstarted], reason) if unstarted else []


def _lock_unstarted(tx: Transaction, run_ids: Collection[int]) -> list[LockedRun]:
    """Their attempts are locked too, so no node can claim one before the commit."""
    locked = lock_runs(tx, run_ids)
    claims = select(attempts.c.run_id, attempt_has_begun).with_for_update(key_share=True)
    found = tx.execute(claims.where(among(attempts.c.run_id, (run.id for run in locked))))
    begun = {run_id for run_id, has_begun in found if has_begun}
    workflows = steps.of_runs(tx, [run.id for run in locked if run.workflow])
    # People have been asked for an approval, or have given one.
    begun |= {
        run_id
        for run_id, of_run in workflows.items()
        for step in of_run.values()
        if step.decided_by or step.status is StepStatus.AWAITING_APPROVAL
    }
    return [run for run in locked if run.id not in begun]


def attempts_to_stop(tx: Transaction, node_id: str) -> list[int]:
    """Return the attempts of this node that someone has asked to stop."""
    query = select(attempts.c.id).where(
        attempt_is_claimed, attempt_holder == node_id, attempts.c.stop_reason.is_not(None)
    )
    return list(tx.execute(query).scalars())
