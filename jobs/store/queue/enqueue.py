"""Inserts runs and their first attempts. The caller holds the lock on each job."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import Executable

from jobs.messages import Message
from jobs.model.policies import RunOn
from jobs.model.run import Status
from jobs.rules import overlap, reasons
from jobs.rules.events import RunEnded, Signal
from jobs.rules.new_runs import JobRef, NewAttempt, NewRun, RunRequest, new_runs
from jobs.rules.overlap import Activity, TaskNodes
from jobs.rules.step_state import Steps
from jobs.rules.workflow import Workflow, write_workflow
from jobs.store.catalog import nodes
from jobs.store.db.batch import Batch
from jobs.store.db.schema import HELD_BACK, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue import attempt_rows, steps
from jobs.store.queue.activity import active_tasks, activity_of
from jobs.store.queue.attempt_rows import FirstAttempt
from jobs.store.queue.finish import update_runs
from jobs.store.queue.locking import lock_runs
from jobs.store.queue.stop import stop_runs


class _RunRow(NamedTuple):
    job_id: str
    job_name: str
    job_version: int
    due_at: datetime
    trigger: str
    started_by: str | None
    parent_id: int | None
    params: object
    idempotency_key: str | None
    inputs: object
    call_key: str | None
    workflow: str | None = None
    timeout_seconds: float | None = None
    status: Status = Status.QUEUED
    due_until: datetime | None = None
    due_count: int | None = None
    reason: Message | None = None
    finished_at: datetime | None = None


def enqueue(tx: Transaction, requests: Sequence[RunRequest]) -> list[int]:
    """Give each requested due time its record, and return the ids of the new runs."""
    wanted = _apply_overlap_rules(tx, requests)
    if not wanted:
        return []
    rows = [_run_row(tx, request, job, run) for request, job, run in wanted]
    inserted = tx.execute(_insert_runs(tx.on_postgres), {"rows": rows}).all()
    ids = {(job_id, due_at, key): run_id for job_id, due_at, key, run_id in inserted}

    created, first_attempts, workflows = [], [], dict[int, Steps]()
    to_stop: list[int] = []
    for request, job, run in wanted:
        # A due time has its run already if the clock went back.
        if (run_id := ids.get((job.id, run.due_at, request.origin.call_key))) is None:
            continue
        created.append(run_id)
        to_stop += run.runs_to_stop
        if run.not_run:
            ended = RunEnded(
                run_id=run_id,
                job_id=job.id,
                job=job.name,
                status=run.not_run.status,
                reason=run.not_run.reason,
                due_at=run.due_at,
                started_at=None,
                finished_at=tx.now,
            )
            tx.events.append(ended)
        elif request.rules.steps:
            workflows[run_id] = request.origin.kept_steps or {}
        else:
            for attempt in run.attempts:
                first_attempts.append(_attempt_row(tx, request, job, run_id, run.due_at, attempt))
    if to_stop:
        stop_runs(tx, to_stop, reasons.REPLACED)
    attempt_rows.add_first(tx, first_attempts)
    if workflows:
        steps.save(tx, workflows)
        update_runs(tx, lock_runs(tx, workflows))
    if any(request.rules.run_timeout for request in requests):
        tx.events.append(Signal.RUN_TIMEOUTS)
    if any(request.rules.ping_grace for request in requests):
        tx.events.append(Signal.PINGS)
    if any(request.rules.together for request in requests):
        tx.events.append(Signal.TOGETHER)
    return created


def _apply_overlap_rules(
    tx: Transaction, requests: Sequence[RunRequest]
) -> list[tuple[RunRequest, JobRef, NewRun]]:
    # A call is never skipped, and replaces nothing, so what is active does not matter to it.
    others = [request for request in requests if not request.origin.call_key]
    active = activity_of(tx, [job.id for each in others for job in each.jobs]) if others else {}
    wanted = []
    for request in requests:
        task_nodes = _task_nodes(tx, request)
        when_idle = new_runs(request, task_nodes, Activity())  # Most jobs share this answer.
        for job in request.jobs:
            own = when_idle
            if (activity := active.get(job.id)) and not request.origin.call_key:
                if overlap.depends_on_tasks(request.overlap, task_nodes):
                    activity = activity._replace(tasks=active_tasks(tx, job.id))
                own = new_runs(request, task_nodes, activity)
            wanted += [(request, job, run) for run in own]
    return wanted


def _task_nodes(tx: Transaction, request: RunRequest) -> TaskNodes:
    rules = request.rules
    if rules.run_on is RunOn.EACH and not request.node:
        matching = {node.name for node in nodes.current(tx) if node.takes(rules.labels)}
        return sorted(matching) if matching else [None]
    return [request.node] * rules.tasks


def _run_row(tx: Transaction, request: RunRequest, job: JobRef, run: NewRun) -> _RunRow:
    origin = request.origin
    row = _RunRow(
        job_id=job.id,
        job_name=job.name,
        job_version=job.version,
        due_at=run.due_at,
        trigger=origin.trigger,
        started_by=origin.started_by,
        parent_id=origin.parent_id,
        params=origin.params,
        idempotency_key=origin.idempotency_key,
        inputs=origin.inputs,
        call_key=origin.call_key,
    )
    if request.moved_from and (others := request.moved_from.get(run.due_at)):
        row = row._replace(inputs={"moved_from": [each.isoformat() for each in others]})
    if run.not_run is None:
        rules = request.rules
        if rules.steps:
            waits = run.attempts[0].waits_for_earlier_runs
            workflow = Workflow(
                rules.steps,
                job.sort_order,
                waits,
                request.node,
                rules.labels,
                bool(origin.call_key),
            )
            row = row._replace(workflow=write_workflow(workflow))
        if rules.run_timeout:
            row = row._replace(timeout_seconds=rules.run_timeout.total_seconds())
        return row
    return row._replace(
        status=run.not_run.status,
        due_until=run.not_run.times.last,
        due_count=run.not_run.times.size,
        reason=run.not_run.reason,
        finished_at=tx.now,
    )


def _attempt_row(
    tx: Transaction,
    request: RunRequest,
    job: JobRef,
    run_id: int,
    due_at: datetime,
    attempt: NewAttempt,
) -> FirstAttempt:
    return FirstAttempt(
        run_id=run_id,
        job_id=job.id,
        sort_order=job.sort_order,
        due_at=due_at,
        task=attempt.task,
        task_count=attempt.task_count,
        pinned_node=attempt.pinned_node,
        pool=request.rules.pool,
        labels=request.rules.labels or None,
        in_turn=attempt.waits_for_earlier_runs or None,
        begins_call=True if request.origin.call_key else None,
        ping_by=due_at + request.rules.ping_grace if request.rules.ping_grace else None,
        held=HELD_BACK if request.rules.together else None,
        status=Status.SKIPPED if attempt.skip_reason else Status.QUEUED,
        error=attempt.skip_reason,
        finished_at=tx.now if attempt.skip_reason else None,
    )


@cache
def _insert_runs(on_postgres: bool) -> Executable:
    statement = Batch(_RunRow, runs).upsert(on_postgres=on_postgres)
    return statement.on_conflict_do_nothing().returning(
        *runs.c["job_id", "due_at", "call_key", "id"]
    )
