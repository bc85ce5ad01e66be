"""Creates runs and their first attempts. The caller holds each job's row lock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple, Self

from sqlalchemy import Executable, func, insert, select

from jobs.messages import Message
from jobs.model import reasons
from jobs.model.catch_up import Stretch
from jobs.model.events import RunEnded, Signal
from jobs.model.job import StoredJob
from jobs.model.overlap import Activity, admit
from jobs.model.policies import Overlap, RunOn
from jobs.model.rules import Rules
from jobs.model.run import Status, Trigger
from jobs.store import nodes, stops
from jobs.store import runs as run_store
from jobs.store.batch import Batch
from jobs.store.schema import attempt_is_active, attempts, runs
from jobs.store.transaction import Transaction

_new_runs = Batch(
    *(column for column in runs.c if column.name not in ("id", "started_at", "stop_reason"))
)
_new_attempts = Batch(
    *attempts.c["run_id", "task", "number", "status", "error", "finished_at"],
    *attempts.c["job_id", "due_at", "sort_order", "task_count"],
    *attempts.c["pool", "labels", "pinned_node", "in_turn", "held"],
)
_INSERT_ATTEMPTS = insert(attempts).from_select(
    list(_new_attempts.fields), select(*_new_attempts.fields.values())
)


class QueuedJob(NamedTuple):
    """What queueing needs to know of a job."""

    id: str
    name: str
    version: int
    sort_order: int
    rules: Rules

    @classmethod
    def of(cls, job: StoredJob) -> Self:
        return cls(job.id, job.name, job.version, job.definition.sort_order, job.rules)


@dataclass(slots=True)
class Request:
    """Due times of one job that should run, oldest first."""

    job: QueuedJob
    times: Sequence[datetime]
    trigger: Trigger = Trigger.SCHEDULE
    backlog: bool = False
    """All of them run, one at a time, whatever the job's `overlap`."""
    passed_over: Sequence["NotRun"] = ()
    """Earlier due times, to record first."""
    node: str | None = None
    """The one node that may run them."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Any of the run's `params`, `started_by`, `parent_id` and `idempotency_key`."""


class NotRun(NamedTuple):
    times: Stretch
    status: Status
    reason: Message | None


class _Draft(NamedTuple):
    row: dict[str, Any]
    attempts: list[dict[str, Any]]


def enqueue(tx: Transaction, requests: Sequence[Request]) -> list[int]:
    """Apply each job's overlap rule and record every due time. Returns the new runs' ids."""
    activity = run_store.activity(tx, [request.job.id for request in requests])
    drafts = [
        draft
        for request in requests
        for draft in _drafts(tx, request, activity.get(request.job.id, Activity()))
    ]
    if not drafts:
        return []
    run_ids = _insert_runs(tx, [draft.row for draft in drafts])
    queued = []
    for run_id, (row, first_attempts) in zip(run_ids, drafts, strict=True):
        if run_id is None:
            continue
        queued += [{"run_id": run_id, **attempt} for attempt in first_attempts]
        if not first_attempts:
            ended = (row["status"], row["reason"], row["due_at"], None, tx.now)
            tx.events.append(RunEnded(run_id, row["job_id"], row["job_name"], *ended))
    if queued:
        tx.execute(_INSERT_ATTEMPTS, _new_attempts.of(tx, queued))
        tx.events.append(Signal.QUEUE)
    if any(request.job.rules.together for request in requests):
        tx.events.append(Signal.GANGS)
    return [run_id for run_id in run_ids if run_id is not None]


def _drafts(tx: Transaction, request: Request, activity: Activity) -> Iterator[_Draft]:
    job = request.job
    for record in request.passed_over:
        yield _not_run(tx, request, record)
    if not request.times:
        return
    overlap = Overlap.QUEUE if request.backlog else job.rules.overlap
    places = _places(tx, request)
    busy: dict[str | None, int] = {}
    if activity.runs and places[0] and overlap in (Overlap.SKIP, Overlap.REPLACE):
        # Tasks that are tied to nodes overlap only on the same node.
        busy = _active_run_by_node(tx, job.id)
        is_busy = all if overlap is Overlap.SKIP else any
        if not is_busy(place in busy for place in places):
            activity = Activity()
    admitted, skipped, reason = admit(overlap, request.times, activity)

    passed_over = []
    if skipped:
        passed_over.append(
            _not_run(tx, request, NotRun(Stretch.of(skipped), Status.SKIPPED, reason))
        )
    if overlap is Overlap.REPLACE:
        if activity.runs:
            stops.stop_runs_of(tx, job.id, reasons.REPLACED)
        yield from passed_over
    for due_at in admitted:
        tasks = _first_attempts(request, due_at, places, overlap)
        for task in tasks if overlap is Overlap.SKIP and busy else ():
            if run_id := busy.get(task["pinned_node"]):
                error = reasons.still_running(run_id)
                task.update(status=Status.SKIPPED, error=error, finished_at=tx.now)
        yield _Draft(_run_row(request, due_at, Status.QUEUED), tasks)
    if overlap is not Overlap.REPLACE:
        yield from passed_over


def _places(tx: Transaction, request: Request) -> Sequence[str | None]:
    """For each task, the node that it is tied to, if any."""
    rules = request.job.rules
    if rules.run_on is RunOn.EACH and not request.node:
        return sorted({node.name for node in nodes.current(tx) if node.takes(rules.labels)}) or [
            None
        ]
    return [request.node] * rules.tasks


def _active_run_by_node(tx: Transaction, job_id: str) -> dict[str | None, int]:
    node = func.coalesce(attempts.c.node, attempts.c.pinned_node)
    query = select(node, attempts.c.run_id).where(attempts.c.job_id == job_id, attempt_is_active)
    return tx.pairs(query)


def _run_row(request: Request, due_at: datetime, status: Status) -> dict[str, Any]:
    job = request.job
    return {
        "job_id": job.id,
        "job_name": job.name,
        "job_version": job.version,
        "trigger": request.trigger.value,
        "due_at": due_at,
        "status": status,
        **request.details,
    }


def _not_run(tx: Transaction, request: Request, record: NotRun) -> _Draft:
    row = _run_row(request, record.times.first, record.status)
    row.update(
        due_until=record.times.last,
        due_count=record.times.size,
        reason=record.reason,
        finished_at=tx.now,
    )
    return _Draft(row, [])


def _first_attempts(
    request: Request, due_at: datetime, places: Sequence[str | None], overlap: Overlap
) -> list[dict[str, Any]]:
    job, rules = request.job, request.job.rules
    shared = {
        "number": 1,
        "status": Status.QUEUED,
        "job_id": job.id,
        "due_at": due_at,
        "sort_order": job.sort_order,
        "task_count": len(places),
    }
    conditions = {
        "pool": rules.pool,
        "labels": rules.labels,
        "in_turn": overlap in (Overlap.QUEUE, Overlap.REPLACE),
        "held": rules.together,
    }
    shared.update((name, value) for name, value in conditions.items() if value)
    return [
        {"task": task, **shared, **({"pinned_node": node} if node else {})}
        for task, node in enumerate(places)
    ]


def _insert_runs(tx: Transaction, rows: list[dict[str, Any]]) -> list[int | None]:
    """Each row's id, or None if its due time has a run already, as after the clock went back."""
    inserted = tx.execute(_insert_runs_statement(tx.on_postgres), _new_runs.of(tx, rows)).all()
    ids = {(job_id, due_at): run_id for job_id, due_at, run_id in inserted}
    return [ids.get((row["job_id"], row["due_at"])) for row in rows]


@cache
def _insert_runs_statement(on_postgres: bool) -> Executable:
    statement = _new_runs.insert(runs, on_postgres=on_postgres)
    return statement.on_conflict_do_nothing().returning(*runs.c["job_id", "due_at", "id"])
