"""Creates runs and their first attempts. The caller holds each job's row lock."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import Executable, func, select

from jobs.model import reasons
from jobs.model.drafts import Draft, NewAttempt, NewRun, Origin, Request, draft_runs
from jobs.model.events import RunEnded, Signal
from jobs.model.job import StoredJob
from jobs.model.overlap import Activity
from jobs.model.policies import Overlap, RunOn
from jobs.store import nodes, stops
from jobs.store import runs as run_store
from jobs.store.batch import Batch, Inserter
from jobs.store.schema import attempt_is_active, attempts, runs
from jobs.store.transaction import Transaction

_new_runs = Batch(*runs.c["job_id", "job_name", "job_version", *NewRun._fields, *Origin._fields])
_insert_attempts = Inserter(
    *attempts.c["run_id", "number", "job_id", "sort_order", "due_at", *NewAttempt._fields]
)


class QueuedJob(NamedTuple):
    """What a run copies from its job."""

    id: str
    name: str
    version: int
    sort_order: int


Cohort = tuple[Request, Sequence[QueuedJob]]
"""A request, and the jobs that make it."""


def alone(job: StoredJob, request: Request) -> Cohort:
    return request, [QueuedJob(job.id, job.name, job.version, job.definition.sort_order)]


def enqueue(tx: Transaction, cohorts: Sequence[Cohort]) -> list[int]:
    """Apply each job's overlap rule and record every due time. Returns the new runs' ids."""
    drafts = list(_drafts(tx, cohorts))
    if not drafts:
        return []
    rows = [(job.id, job.name, job.version, *run, *origin) for job, (run, origin, _) in drafts]
    inserted = tx.execute(_insert_runs(tx.on_postgres), {"rows": rows}).all()
    ids = {(job_id, due_at): run_id for job_id, due_at, run_id in inserted}

    created, tasks = [], []
    for job, (run, _, first_attempts) in drafts:
        # After the clock has gone back, a due time may have its run already.
        if (run_id := ids.get((job.id, run.due_at))) is None:
            continue
        created.append(run_id)
        tasks += [(run_id, 1, job.id, job.sort_order, run.due_at, *each) for each in first_attempts]
        if run.finished_at:
            ended = (run.status, run.reason, run.due_at, None, run.finished_at)
            tx.events.append(RunEnded(run_id, job.id, job.name, *ended))
    if tasks:
        _insert_attempts(tx, tasks)
        tx.events.append(Signal.QUEUE)
    if any(request.rules.together for request, _ in cohorts):
        tx.events.append(Signal.GANGS)
    return created


def _drafts(tx: Transaction, cohorts: Sequence[Cohort]) -> Iterator[tuple[QueuedJob, Draft]]:
    active = run_store.activity(tx, [job.id for _, jobs in cohorts for job in jobs])
    for request, jobs in cohorts:
        places = _places(tx, request)
        when_idle = draft_runs(request, places, Activity(), now=tx.now)
        for job in jobs:
            drafts = when_idle
            if job.id in active and request.times:
                activity = _make_way(tx, job.id, request.overlap, places, active[job.id])
                drafts = draft_runs(request, places, activity, now=tx.now)
            for draft in drafts:
                yield job, draft


def _places(tx: Transaction, request: Request) -> Sequence[str | None]:
    """For each task, the node that it is tied to, if any."""
    rules = request.rules
    if rules.run_on is RunOn.EACH and not request.node:
        matching = {node.name for node in nodes.current(tx) if node.takes(rules.labels)}
        return sorted(matching) if matching else [None]
    return [request.node] * rules.tasks


def _make_way(
    tx: Transaction, job_id: str, overlap: Overlap, places: Sequence[str | None], activity: Activity
) -> Activity:
    """Stop the runs that a new one replaces. Returns the activity that it has to reckon with."""
    if overlap not in (Overlap.SKIP, Overlap.REPLACE):
        return activity
    if places[0] is None:
        if overlap is Overlap.REPLACE:
            stops.stop_runs_of(tx, job_id, reasons.REPLACED)
        return activity
    # Tasks that are tied to nodes overlap only on the same node.
    node = func.coalesce(attempts.c.node, attempts.c.pinned_node)
    of_job = select(node, attempts.c.run_id).where(attempts.c.job_id == job_id, attempt_is_active)
    in_the_way = [(name, run_id) for name, run_id in tx.execute(of_job) if name in places]
    if overlap is Overlap.REPLACE:
        stops.stop_runs(tx, {run_id for _, run_id in in_the_way}, reasons.REPLACED)
        return activity
    busy_nodes = dict(in_the_way)
    return activity if busy_nodes.keys() == set(places) else Activity(busy_nodes=busy_nodes)


@cache
def _insert_runs(on_postgres: bool) -> Executable:
    statement = _new_runs.insert(runs, on_postgres=on_postgres)
    return statement.on_conflict_do_nothing().returning(*runs.c["job_id", "due_at", "id"])
