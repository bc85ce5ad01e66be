"""Brings runs in line with their attempts. Whatever changes an attempt's status ends here."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    bindparam,
    case,
    func,
    insert,
    literal,
    literal_column,
    select,
    true,
    update,
)

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.run import ACTIVE, FAILURES, Status
from jobs.rules import reasons
from jobs.rules.events import RetryPlanned, RunEnded, Signal
from jobs.rules.run_state import AttemptState, RunState, latest_per_task, retries, run_state
from jobs.store.catalog import versions
from jobs.store.db.batch import Batch, among
from jobs.store.db.schema import (
    attempt_is_claimed,
    attempt_is_waiting,
    attempts,
    runs,
)
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import constant
from jobs.store.queue import job_health as health


class LockedRun(NamedTuple):
    id: int
    job_id: str
    job_name: str
    job_version: int
    due_at: datetime
    stop_reason: Message | None


_LOCK = (
    select(runs.c.finished_at, *runs.c[LockedRun._fields])
    .where(among(runs.c.id, bindparam("run_ids")))
    .order_by(runs.c.id)
    .with_for_update(key_share=True)
)
_LOCK_UNREAD = select(func.count()).select_from(_LOCK.with_only_columns(runs.c.id).subquery())
_ATTEMPTS = (
    select(*attempts.c[AttemptState._fields])
    .where(among(attempts.c.run_id, bindparam("run_ids")))
    .order_by(attempts.c.run_id, attempts.c.task, attempts.c.number)
)
_states = Batch(runs.c.id, *runs.c[RunState._fields])
_SET_STATES = (
    update(runs)
    .where(runs.c.id == _states["id"])
    .values({name: _states[name] for name in RunState._fields})
)

# What `settle` makes of a run whose only attempt is going well, as nearly all are.
_FOLLOW_ONLY_ATTEMPT = (
    update(runs)
    .where(
        among(runs.c.id, bindparam("run_ids")),
        runs.c.stop_reason.is_(None),
        runs.c.status != attempts.c.status,
        attempts.c.run_id == runs.c.id,
        attempts.c.task_count == literal_column("1"),
        attempts.c.number == literal_column("1"),
        attempts.c.status.in_([constant(Status.RUNNING), constant(Status.SUCCEEDED)]),
    )
    .values(
        status=attempts.c.status,
        reason=attempts.c.error,
        started_at=attempts.c.started_at,
        finished_at=attempts.c.finished_at,
    )
    .returning(*runs.c["id", "job_id", "job_name", *RunEnded._fields[3:]])
)

_KEPT_IN_A_RETRY = (
    *("run_id", "task", "job_id", "due_at", "sort_order", "task_count"),
    *("pool", "labels", "pinned_node", "in_turn"),
)
_RETRY = insert(attempts).from_select(
    [*_KEPT_IN_A_RETRY, "number", "status", "held", "ready_at"],
    select(
        *attempts.c[_KEPT_IN_A_RETRY],
        attempts.c.number + 1,
        literal(Status.QUEUED.value),
        case((attempts.c.held.is_not(None), true())),
        bindparam("retry_at", type_=attempts.c.ready_at.type),
    ).where(attempts.c.id == bindparam("failed_id")),
)


def lock_runs(tx: Transaction, run_ids: Collection[int]) -> list[LockedRun]:
    """Those of the runs that are active. Their claimed attempts cannot change under the lock."""
    # Filtered here, or PostgreSQL would read the index of all active runs instead of these.
    found = tx.execute(_LOCK, {"run_ids": run_ids}).all()
    return [LockedRun(*fields) for finished_at, *fields in found if finished_at is None]


@contextmanager
def changing(tx: Transaction, run_ids: set[int]) -> Iterator[None]:
    """Lock runs while their attempts change, and settle them afterwards."""
    if tx.on_postgres:
        tx.execute(_LOCK_UNREAD, {"run_ids": run_ids})
    yield
    followed = tx.execute(_FOLLOW_ONLY_ATTEMPT, {"run_ids": run_ids}).all()
    ended = [run for run in map(RunEnded._make, followed) if run.finished_at]
    if others := run_ids.difference(row[0] for row in followed):
        ended += _derive_states(tx, lock_runs(tx, others))
    _announce(tx, ended)


def settle(tx: Transaction, locked: Sequence[LockedRun]) -> None:
    """Queue the retries that are due, and store each run's state."""
    _announce(tx, _derive_states(tx, locked))


def cancel_waiting(
    tx: Transaction, which: ColumnElement[bool], status: Status, reason: Message
) -> None:
    """End attempts that no node has claimed."""
    ended = {"status": status, "error": reason, "finished_at": tx.now}
    tx.execute(update(attempts).where(which, attempt_is_waiting).values(ended))
    tx.events.append(Signal.QUEUE)  # Later runs of the job may have been waiting their turn.


def halt(tx: Transaction, run_ids: Collection[int], reason: Message) -> None:
    """End the waiting attempts of locked runs, and ask the nodes to end the others."""
    of_runs = among(attempts.c.run_id, run_ids)
    # In this order, an attempt that is being claimed just now meets one statement or the other.
    cancel_waiting(tx, of_runs, Status.STOPPED, reason)
    unasked = attempt_is_claimed & attempts.c.stop_reason.is_(None)
    tx.execute(update(attempts).where(of_runs, unasked).values(stop_reason=reason))
    tx.events.append(Signal.STOPS)


def _derive_states(tx: Transaction, locked: Sequence[LockedRun]) -> list[RunEnded]:
    """Returns the runs that ended."""
    definition_of = cache(partial(versions.definition_of, tx))
    history = _attempts_by_run(tx, [run.id for run in locked])
    states, ended = [], []
    for run in locked:
        tried = history[run.id]
        if not run.stop_reason and any(last.status in FAILURES for last in latest_per_task(tried)):
            job = definition_of(run.job_id, run.job_version)
            if isinstance(job, JobDefinition):  # A job that cannot be read gets no retry.
                tried = _answer_failure(tx, run, job, tried)
        status, reason, started_at, finished_at = state = run_state(tried, run.stop_reason)
        states.append((run.id, *state))
        if finished_at:
            which = (run.id, run.job_id, run.job_name)
            ended.append(RunEnded(*which, status, reason, run.due_at, started_at, finished_at))
    tx.execute(_SET_STATES, {"rows": states})
    return ended


def _announce(tx: Transaction, ended: Sequence[RunEnded]) -> None:
    health.note_results(tx, ended)
    tx.events += ended


def _answer_failure(
    tx: Transaction, run: LockedRun, job: JobDefinition, tried: list[AttemptState]
) -> list[AttemptState]:
    """Stop the tasks that fail together, and queue retries. Returns the attempts after that."""
    if job.together and any(attempt.status in ACTIVE for attempt in tried):
        halt(tx, [run.id], reasons.OTHER_TASK_FAILED)
        tried = _attempts_by_run(tx, [run.id])[run.id]
    planned = retries(job, tried)
    if not planned:
        return tried
    tx.execute_each(_RETRY, [{"failed_id": failed.id, "retry_at": at} for failed, at in planned])
    tx.events += [Signal.QUEUE, *(RetryPlanned(run.job_name, *retry) for retry in planned)]
    if job.together:
        tx.events.append(Signal.GANGS)
    return _attempts_by_run(tx, [run.id])[run.id]


def _attempts_by_run(tx: Transaction, run_ids: Collection[int]) -> dict[int, list[AttemptState]]:
    found = (AttemptState(*row) for row in tx.execute(_ATTEMPTS, {"run_ids": run_ids}).all())
    return {run_id: list(group) for run_id, group in groupby(found, lambda attempt: attempt.run_id)}
