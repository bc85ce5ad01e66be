"""Brings runs in line with their attempts: it queues retries, and it ends runs.

Whatever changes an attempt's status locks its run first, and calls `update_runs` afterwards.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial

from sqlalchemy import ColumnElement, update

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.run import ACTIVE, FAILURES, Status
from jobs.rules import reasons
from jobs.rules.events import RunEnded, Signal
from jobs.rules.expectations import Expectations
from jobs.rules.retries import next_tries
from jobs.rules.run_state import AttemptState, RunState, latest_per_task, run_state
from jobs.store.catalog import versions
from jobs.store.db.batch import Batch, among
from jobs.store.db.schema import (
    attempt_is_claimed,
    attempt_is_waiting,
    attempts,
    runs,
)
from jobs.store.db.transaction import Transaction
from jobs.store.queue import attempt_rows, job_health
from jobs.store.queue.locking import LockedRun
from jobs.store.queue.reported import check_values
from jobs.store.queue.workflows import DefinitionOf, advance_workflows

_SET_STATES = Batch(RunState, runs).update()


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
    definition_of = cache(partial(versions.definition_of, tx))
    history = {each.run_id: [each] for each in just_changed if each.task_count == each.number == 1}
    if unknown := [run.id for run in locked if run.id not in history and not run.workflow]:
        history |= attempt_rows.of_runs(tx, unknown)
    workflows = [run for run in locked if run.workflow]
    of_workflows = advance_workflows(tx, workflows, just_changed, definition_of)
    states, ended = [], []
    for run in locked:
        state = of_workflows.get(run.id) or _retry_or_end(tx, run, history[run.id], definition_of)
        expected = expectations.get(run.id) if expectations else None
        if run.workflow and state.finished_at:  # It can end with no attempt, as by an approval.
            job = definition_of(run.job_id, run.job_version)
            expected = job.expect if isinstance(job, JobDefinition) else None
            tx.events.append(Signal.QUEUE)
        if expected and state.status is Status.SUCCEEDED:
            miss = check_values(tx, run.job_id, run.id, expected)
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


def _retry_or_end(
    tx: Transaction, run: LockedRun, tried: list[AttemptState], definition_of: DefinitionOf
) -> RunState:
    if not run.stop_reason and _has_a_failed_task(tried):
        job = definition_of(run.job_id, run.job_version)
        if isinstance(job, JobDefinition):  # A job that cannot be read gets no retry.
            tried = _answer_failure(tx, run, job, tried)
    return run_state(tried, run.stop_reason)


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
        tried = attempt_rows.of_runs(tx, [run.id])[run.id]
    retries = next_tries(job, tried)
    if not retries:
        return tried
    attempt_rows.add_retries(tx, run.job_name, retries)
    if job.together:
        tx.events.append(Signal.TOGETHER)
    return attempt_rows.of_runs(tx, [run.id])[run.id]
