"""Brings runs in line with their attempts: it queues retries, and it ends runs.

Whatever changes an attempt's status locks its run first, and calls `update_runs` afterwards.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, case, insert, literal, select, update

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.run import ACTIVE, FAILURES, Status
from jobs.rules import reasons
from jobs.rules.events import RetryPlanned, RunEnded, Signal
from jobs.rules.expectations import Expectations
from jobs.rules.retries import next_tries
from jobs.rules.run_state import AttemptState, RunState, latest_per_task, run_state
from jobs.store.catalog import versions
from jobs.store.db.batch import Batch, among, columns_for
from jobs.store.db.schema import (
    HELD_BACK,
    attempt_is_claimed,
    attempt_is_waiting,
    attempt_starts_together,
    attempts,
    runs,
)
from jobs.store.db.transaction import Transaction
from jobs.store.queue import job_health
from jobs.store.queue.reported import check_values


class LockedRun(NamedTuple):
    id: int
    job_id: str
    job_name: str
    job_version: int
    due_at: datetime
    stop_reason: Message | None
    finished_at: datetime | None


_LOCK = (
    select(*columns_for(LockedRun, runs))
    .where(among(runs.c.id, bindparam("run_ids")))
    .order_by(runs.c.id)
    .with_for_update(key_share=True)
)
_ATTEMPTS = (
    select(*columns_for(AttemptState, attempts))
    .where(among(attempts.c.run_id, bindparam("run_ids")))
    .order_by(attempts.c.run_id, attempts.c.task, attempts.c.number)
)
_SET_STATES = Batch(RunState, runs).update()

_KEPT_IN_A_RETRY = (
    *("run_id", "task", "job_id", "due_at", "sort_order", "task_count"),
    *("pool", "labels", "pinned_node", "in_turn"),
)
_retry_values: dict[str, ColumnElement[object]] = {
    **{name: attempts.c[name] for name in _KEPT_IN_A_RETRY},
    "number": attempts.c.number + 1,
    "status": literal(Status.QUEUED.value),
    "held": case((attempt_starts_together, HELD_BACK)),
    "ready_at": bindparam("retry_at", type_=attempts.c.ready_at.type),
}
_RETRY = insert(attempts).from_select(
    list(_retry_values),
    select(*_retry_values.values()).where(attempts.c.id == bindparam("failed_id")),
)


def lock_runs(tx: Transaction, run_ids: Collection[int]) -> list[LockedRun]:
    """Return those that are active. Their claimed attempts cannot change under this lock."""
    found = map(LockedRun._make, tx.execute(_LOCK, {"run_ids": run_ids}).all())
    # With this test in the query, PostgreSQL would read the index of all active runs.
    return [run for run in found if run.finished_at is None]


def update_runs(
    tx: Transaction,
    locked: Sequence[LockedRun],
    *,
    just_changed: Sequence[AttemptState] = (),
    expectations: Mapping[int, Expectations] | None = None,
) -> None:
    """Queue the retries that are due, and store each run's state.

    `just_changed` are attempts that were active until now. They save reading some runs' attempts.
    `expectations` says, by run, what its values should be like if it succeeds now.
    """
    history = {each.run_id: [each] for each in just_changed if each.task_count == each.number == 1}
    if unknown := [run.id for run in locked if run.id not in history]:
        history |= _attempts_by_run(tx, unknown)
    definition_of = cache(partial(versions.definition_of, tx))
    states, ended = [], []
    for run in locked:
        tried = history[run.id]
        if not run.stop_reason and _has_a_failed_task(tried):
            job = definition_of(run.job_id, run.job_version)
            if isinstance(job, JobDefinition):  # A job that cannot be read gets no retry.
                tried = _answer_failure(tx, run, job, tried)
        state = run_state(tried, run.stop_reason)
        if expectations and run.id in expectations and state.status is Status.SUCCEEDED:
            miss = check_values(tx, run.job_id, run.id, expectations[run.id])
            state = state._replace(reason=miss or state.reason)
        states.append(state)
        if state.finished_at:
            event = RunEnded(
                run_id=run.id,
                job_id=run.job_id,
                job=run.job_name,
                status=state.status,
                reason=state.reason,
                due_at=run.due_at,
                started_at=state.started_at,
                finished_at=state.finished_at,
            )
            ended.append(event)
    if states:
        tx.execute(_SET_STATES, {"rows": states})
    job_health.note_results(tx, ended)
    tx.events += ended


def end_waiting_attempts(
    tx: Transaction, which: ColumnElement[bool], status: Status, reason: Message
) -> None:
    """End those of the attempts that no node has claimed."""
    ended = {"status": status, "error": reason, "finished_at": tx.now}
    tx.execute(update(attempts).where(which, attempt_is_waiting).values(ended))
    tx.events.append(Signal.QUEUE)  # Later runs of the job may have been waiting their turn.


def stop_attempts(tx: Transaction, run_ids: Collection[int], reason: Message) -> None:
    """End the waiting attempts of locked runs, and ask the nodes to end the others."""
    of_runs = among(attempts.c.run_id, run_ids)
    # In this order, an attempt that is being claimed just now meets one statement or the other.
    end_waiting_attempts(tx, of_runs, Status.STOPPED, reason)
    not_yet_asked = attempt_is_claimed & attempts.c.stop_reason.is_(None)
    tx.execute(update(attempts).where(of_runs, not_yet_asked).values(stop_reason=reason))
    tx.events.append(Signal.STOPS)


def _has_a_failed_task(tried: Sequence[AttemptState]) -> bool:
    if len(tried) == 1:
        return tried[0].status in FAILURES
    return any(last.status in FAILURES for last in latest_per_task(tried))


def _answer_failure(
    tx: Transaction, run: LockedRun, job: JobDefinition, tried: list[AttemptState]
) -> list[AttemptState]:
    """Stop the tasks that fail together, queue the retries, and return the attempts after that."""
    if job.together and any(attempt.status in ACTIVE for attempt in tried):
        stop_attempts(tx, [run.id], reasons.OTHER_TASK_FAILED)
        tried = _attempts_by_run(tx, [run.id])[run.id]
    retries = next_tries(job, tried)
    if not retries:
        return tried
    tx.execute_each(
        _RETRY, [{"failed_id": each.after.id, "retry_at": each.ready_at} for each in retries]
    )
    tx.events += [RetryPlanned(run.job_name, each.after, each.ready_at) for each in retries]
    tx.events += [Signal.QUEUE, Signal.TOGETHER] if job.together else [Signal.QUEUE]
    return _attempts_by_run(tx, [run.id])[run.id]


def _attempts_by_run(tx: Transaction, run_ids: Collection[int]) -> dict[int, list[AttemptState]]:
    found = map(AttemptState._make, tx.execute(_ATTEMPTS, {"run_ids": run_ids}).all())
    return {run_id: list(group) for run_id, group in groupby(found, attrgetter("run_id"))}
