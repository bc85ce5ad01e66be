"""Past due times that wait to be run. They join the queue a few at a time, to leave it room."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import delete, func, insert, select

from jobs.model import limits
from jobs.model.run import Status, Trigger
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.events import Signal
from jobs.rules.new_runs import JobRef, Origin, RunRequest
from jobs.rules.overlap import Activity
from jobs.rules.run_state import stopped_status
from jobs.rules.stored_job import StoredJob
from jobs.store.catalog import calendars
from jobs.store.db.schema import backfill_times, run_is_active, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue.activity import activity_of
from jobs.store.queue.enqueue import enqueue

_QUEUED_AHEAD = 20
_is_backfill = runs.c.trigger == Trigger.BACKFILL.value


def waiting_jobs(tx: Transaction) -> Sequence[str]:
    return tx.execute(select(backfill_times.c.job_id).distinct()).scalars().all()


def active_runs(tx: Transaction, job_id: str) -> Sequence[int]:
    query = select(runs.c.id).where(runs.c.job_id == job_id, run_is_active, _is_backfill)
    return tx.execute(query).scalars().all()


def left(tx: Transaction, job_id: str) -> int:
    """Count the due times that have yet to finish, whether they are queued already or not."""
    unqueued = select(func.count()).where(backfill_times.c.job_id == job_id)
    return int(tx.execute(unqueued).scalar_one()) + len(active_runs(tx, job_id))


def begin(tx: Transaction, job: StoredJob, times: Sequence[datetime], *, by: str) -> bool:
    """Start the backfill of a locked job, and say whether its queue had room for a first run."""
    rows = [{"job_id": job.id, "due_at": time, "started_by": by} for time in times]
    tx.execute_each(insert(backfill_times), rows)
    tx.events.append(Signal.BACKFILLS)
    return _queue_next(tx, job)


def advance(tx: Transaction, job: StoredJob) -> None:
    """Queue more of a locked job's backfill. If its last run was stopped, drop the rest instead."""
    latest = select(runs.c.stop_reason).where(runs.c.job_id == job.id, _is_backfill)
    stop_reason = tx.execute(latest.order_by(runs.c.id.desc()).limit(1)).scalar()
    if stop_reason and stopped_status(stop_reason) is Status.STOPPED:
        forget(tx, job.id)
    else:
        _queue_next(tx, job)


def forget(tx: Transaction, job_id: str) -> int:
    """Drop the times that are not queued yet, and return their number."""
    return tx.execute(delete(backfill_times).filter_by(job_id=job_id)).rowcount


def _queue_next(tx: Transaction, job: StoredJob) -> bool:
    waiting = activity_of(tx, [job.id]).get(job.id, Activity()).waiting
    room = min(_QUEUED_AHEAD - len(active_runs(tx, job.id)), limits.WAITING_RUNS - waiting)
    query = select(backfill_times).filter_by(job_id=job.id).order_by(backfill_times.c.due_at)
    rows = tx.execute(query.limit(max(room, 0))).all()
    if not rows:
        return False
    times, origin = [row.due_at for row in rows], Origin(Trigger.BACKFILL, rows[0].started_by)
    moves = None
    if job.rules.moves_times:
        moves = JobBlackouts.of(job.rules, calendars.by_name(tx, job.rules.blackouts)).moves_to(
            times
        )
    enqueue(tx, [RunRequest([JobRef.of(job)], job.rules, times, origin, moved_from=moves)])
    queued = backfill_times.c.due_at <= times[-1]
    tx.execute(delete(backfill_times).filter_by(job_id=job.id).where(queued))
    return True
