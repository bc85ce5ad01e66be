"""Creates runs and their first attempts. The caller holds each job's row lock."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import Executable, func, select

from jobs.messages import Message
from jobs.model.job import StoredJob
from jobs.model.policies import Overlap, RunOn
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.rules.events import RunEnded, Signal
from jobs.rules.new_runs import Draft, NewAttempt, NewRun, Origin, Request, draft_runs
from jobs.rules.overlap import Activity
from jobs.store.catalog import nodes
from jobs.store.db.batch import Batch, Inserter
from jobs.store.db.schema import attempt_is_active, attempts, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue import stop as stops
from jobs.store.reports import runs as run_store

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


JointRequest = tuple[Request, Sequence[QueuedJob]]
"""A request, and the jobs that make it."""


def alone(job: StoredJob, request: Request) -> JointRequest:
    return request, [QueuedJob(job.id, job.name, job.version, job.definition.sort_order)]


def enqueue(tx: Transaction, joint_requests: Sequence[JointRequest]) -> list[int]:
    """Apply each job's overlap rule and record every due time. Returns the new runs' ids."""
    drafts, replaced = _drafts(tx, joint_requests)
    if not drafts:
        return []
    rows = [(job.id, job.name, job.version, *run, *origin) for job, (run, origin, _) in drafts]
    inserted = tx.execute(_insert_runs(tx.on_postgres), {"rows": rows}).all()
    ids = {(job_id, due_at): run_id for job_id, due_at, run_id in inserted}

    created, tasks = [], []
    to_stop: list[int] = []
    for job, (run, _, first_attempts) in drafts:
        # A due time may have its run already: the clock went back, or an edit raced with it.
        if (run_id := ids.get((job.id, run.due_at))) is None:
            continue
        created.append(run_id)
        tasks += [(run_id, 1, job.id, job.sort_order, run.due_at, *each) for each in first_attempts]
        if run.finished_at:
            ended = (run.status, run.reason, run.due_at, None, run.finished_at)
            tx.events.append(RunEnded(run_id, job.id, job.name, *ended))
        else:
            to_stop += replaced.get(job.id, ())
    if to_stop:
        stops.stop_runs(tx, to_stop, reasons.REPLACED)
    if tasks:
        _insert_attempts(tx, tasks)
        tx.events.append(Signal.QUEUE)
    if any(request.rules.together for request, _ in joint_requests):
        tx.events.append(Signal.GANGS)
    return created


def _drafts(
    tx: Transaction, joint_requests: Sequence[JointRequest]
) -> tuple[list[tuple[QueuedJob, Draft]], dict[str, list[int]]]:
    """Also, by job, the runs that a new one would replace."""
    active = run_store.activity(tx, [job.id for _, jobs in joint_requests for job in jobs])
    drafts, replaced = [], {}
    for request, jobs in joint_requests:
        places = _places(tx, request)
        when_idle = draft_runs(request, places, Activity(), now=tx.now)
        for job in jobs:
            own = when_idle
            if activity := active.get(job.id):
                if request.overlap is Overlap.REPLACE:
                    replaced[job.id] = [each.run_id for each in _in_the_way(tx, job.id, places)]
                elif request.overlap is Overlap.SKIP and places[0]:
                    busy_nodes = {
                        each.node: each.reason for each in _in_the_way(tx, job.id, places)
                    }
                    if busy_nodes.keys() != set(places):
                        activity = Activity(busy_nodes=busy_nodes)
                own = draft_runs(request, places, activity, now=tx.now)
            drafts += [(job, draft) for draft in own]
    return drafts, replaced


def _places(tx: Transaction, request: Request) -> Sequence[str | None]:
    """For each task, the node that it is tied to, if any."""
    rules = request.rules
    if rules.run_on is RunOn.EACH and not request.node:
        matching = {node.name for node in nodes.current(tx) if node.takes(rules.labels)}
        return sorted(matching) if matching else [None]
    return [request.node] * rules.tasks


class _ActiveAttempt(NamedTuple):
    node: str
    run_id: int
    status: Status

    @property
    def reason(self) -> Message:
        running = self.status is Status.RUNNING
        return (reasons.still_running if running else reasons.still_waiting)(self.run_id)


def _in_the_way(tx: Transaction, job_id: str, places: Sequence[str | None]) -> list[_ActiveAttempt]:
    """Tasks that are tied to nodes overlap only there."""
    node = func.coalesce(attempts.c.node, attempts.c.pinned_node)
    query = select(node, *attempts.c["run_id", "status"])
    of_job = tx.execute(query.where(attempts.c.job_id == job_id, attempt_is_active))
    return [
        each for each in map(_ActiveAttempt._make, of_job) if each.node in places or not places[0]
    ]


@cache
def _insert_runs(on_postgres: bool) -> Executable:
    statement = _new_runs.insert(runs, on_postgres=on_postgres)
    return statement.on_conflict_do_nothing().returning(*runs.c["job_id", "due_at", "id"])
