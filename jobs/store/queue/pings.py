"""Records the pings of external jobs, and the due times for which none came."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select, update

from jobs.model.run import Status, Trigger
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.events import Signal
from jobs.rules.new_runs import JobRef, Origin, RunRequest
from jobs.rules.pings import EARLY, Ping, without_ping
from jobs.rules.stored_job import StoredJob
from jobs.store.catalog import calendars, nodes
from jobs.store.db.batch import among, columns_for
from jobs.store.db.schema import attempt_awaits_a_ping, attempts
from jobs.store.db.transaction import Transaction
from jobs.store.queue import output
from jobs.store.queue.enqueue import enqueue
from jobs.store.queue.finish import update_runs
from jobs.store.queue.locking import lock_runs
from jobs.store.queue.plan import plan_before_change

_BATCH = 500


class _Awaiting(NamedTuple):
    id: int
    run_id: int
    due_at: datetime
    started_at: datetime | None


_AWAITING = (
    select(*columns_for(_Awaiting, attempts)).where(attempt_awaits_a_ping).order_by(attempts.c.id)
)


def record_ping(
    tx: Transaction, job: StoredJob, ping: Ping, body: bytes, *, cap: int, node_timeout: timedelta
) -> None:
    """The caller holds the job's lock."""
    plan_before_change(tx, [job.id])  # The ping may be quicker than the planner.
    awaiting = _lock(tx, attempts.c.job_id == job.id)
    started = [each for each in awaiting if each.started_at]
    waiting = [each for each in awaiting if not each.started_at]
    if started and ping.status is not Status.RUNNING:
        attempt = started[-1]
    elif waiting:
        *passed_over, attempt = waiting
        # Their failure must be recorded before this result, or the job would look failing after it.
        _end_without_ping(tx, passed_over, node_timeout)
    else:
        # A second start with no due time in between is the first one, sent again.
        attempt = _planned_early(tx, job) or (started[-1] if started else _unscheduled(tx, job))
    changes: dict[str, object] = {"status": ping.status, "started_at": attempt.started_at or tx.now}
    if ping.status is Status.RUNNING:
        changes["ping_by"] = tx.now + (
            job.definition.timeout or job.rules.ping_grace or timedelta()
        )
    else:
        changes |= {"finished_at": tx.now, "exit_code": ping.exit_code, "error": ping.error}
    tx.execute(update(attempts).where(attempts.c.id == attempt.id).values(changes))
    if job.definition.keep_output:
        output.append_pinged(tx, attempt.id, body, cap=cap)
    update_runs(tx, lock_runs(tx, [attempt.run_id]))
    tx.events.append(Signal.PINGS)


def next_deadline(tx: Transaction) -> datetime | None:
    return tx.execute(select(func.min(attempts.c.ping_by)).where(attempt_awaits_a_ping)).scalar()


def end_overdue(tx: Transaction, node_timeout: timedelta) -> None:
    _end_without_ping(tx, _lock(tx, attempts.c.ping_by <= tx.now), node_timeout)


def _lock(tx: Transaction, which: ColumnElement[bool]) -> list[_Awaiting]:
    """They are read again once their runs are locked, since a ping may have come meanwhile."""
    run_ids = {each.run_id for each in tx.execute(_AWAITING.where(which).limit(_BATCH))}
    lock_runs(tx, run_ids)
    return [
        _Awaiting(*row)
        for row in tx.execute(_AWAITING.where(which, among(attempts.c.run_id, run_ids)))
    ]


def _end_without_ping(
    tx: Transaction, locked: Sequence[_Awaiting], node_timeout: timedelta
) -> None:
    if not locked:
        return
    since = nodes.listening_since(tx, node_timeout)
    for each in locked:
        was_listening = since is not None and since <= (each.started_at or each.due_at)
        end = without_ping(has_started=each.started_at is not None, was_listening=was_listening)
        ended = {"status": end.status, "error": end.error, "finished_at": tx.now}
        tx.execute(update(attempts).where(attempts.c.id == each.id).values(ended))
    update_runs(tx, lock_runs(tx, [each.run_id for each in locked]))


def _planned_early(tx: Transaction, job: StoredJob) -> _Awaiting | None:
    """The planner later finds that this due time has its run already."""
    blackouts = JobBlackouts.of(job.rules, calendars.by_name(tx, job.rules.blackouts))
    due_at = blackouts.times.next_after(tx.now) if job.definition.enabled else None
    if due_at is None or due_at > tx.now + EARLY or blackouts.calendar_at(due_at):
        return None
    return next(iter(_new_run(tx, job, due_at, Origin())), None)


def _unscheduled(tx: Transaction, job: StoredJob) -> _Awaiting:
    return _new_run(tx, job, tx.now, Origin(Trigger.PING))[0]


def _new_run(tx: Transaction, job: StoredJob, due_at: datetime, origin: Origin) -> list[_Awaiting]:
    run_ids = enqueue(tx, [RunRequest([JobRef.of(job)], job.rules, [due_at], origin)])
    return _lock(tx, among(attempts.c.run_id, run_ids))
