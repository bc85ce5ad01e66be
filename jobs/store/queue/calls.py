"""Turns due calls into runs, as many as the queue has room for."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, delete, exists, func, select

from jobs.messages import Message
from jobs.model.run import Trigger
from jobs.rules.calls import CallRuns, Room, room_for_calls
from jobs.rules.new_runs import JobRef, Origin, RunRequest
from jobs.rules.run_inputs import OfCall
from jobs.rules.stored_job import StoredJob
from jobs.store.catalog import jobs as job_store
from jobs.store.catalog.calls import COLUMNS, IN_ORDER, StoredCall
from jobs.store.db.batch import among
from jobs.store.db.schema import job_calls, jobs, run_is_active, run_is_of_a_call, runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue.enqueue import enqueue
from jobs.store.queue.stop import stop_unstarted_runs

# This hops through the index from one job to the next, however many calls each has.
_called = select(func.min(job_calls.c.job_id).label("id")).cte("called", recursive=True)
_next_job = select(func.min(job_calls.c.job_id)).where(job_calls.c.job_id > _called.c.id)
_called = _called.union_all(select(_next_job.scalar_subquery()).where(_called.c.id.is_not(None)))
_EARLIEST = select(
    _called.c.id,
    select(func.min(job_calls.c.due_at))
    .where(job_calls.c.job_id == _called.c.id)
    .scalar_subquery(),
).where(select(jobs.c.enabled).where(jobs.c.id == _called.c.id).scalar_subquery())
_CALL_RUNS = (
    select(
        runs.c.job_id,
        func.count(runs.c.call_key),
        func.count(runs.c.call_key).filter(runs.c.started_at.is_(None)),
    )
    .where(among(runs.c.job_id, bindparam("job_ids")), run_is_active)
    .group_by(runs.c.job_id)
)
# A row is locked while an application's transaction cancels or replaces it.
_due = (
    select(job_calls.c.id)
    .where(job_calls.c.job_id == bindparam("of_job"), job_calls.c.due_at <= bindparam("now"))
    .order_by(*IN_ORDER)
    .limit(bindparam("limit"))
    .with_for_update(skip_locked=True)
)
_TAKE = delete(job_calls).where(among(job_calls.c.id, _due)).returning(*COLUMNS, job_calls.c.id)


class Queued(NamedTuple):
    taken: int
    room: Room


def earliest_by_job(tx: Transaction) -> dict[str, datetime]:
    """Return the due time of each job's first call. Paused jobs are left out."""
    return tx.pairs(_EARLIEST)


def queue_due_calls(tx: Transaction, job_ids: Collection[str]) -> dict[str, Queued]:
    """The calls of a job that is paused, or cannot be read, go on waiting."""
    found = job_store.find_all(tx, "id", job_ids, lock=True)
    tx.read_clock_again()
    active = _call_runs(tx, job_ids)
    requests, queued = [], {}
    for job in found:
        if job.definition.enabled and not job.unreadable:
            room = room_for_calls(job.rules.overlap, active.get(job.id, CallRuns()))
            taken = _take(tx, job.id, room.calls)
            requests += [_request(job, call) for call in taken]
            queued[job.id] = Queued(len(taken), room)
    enqueue(tx, requests)
    return queued


def cancel_queued(tx: Transaction, job_id: str, key: str | None, reason: Message) -> int:
    """Stop the runs of one key, or of all, that no node has taken. Return their number."""
    query = select(runs.c.id).where(runs.c.job_id == job_id, run_is_active, run_is_of_a_call)
    if key is not None:
        query = query.where(runs.c.call_key == key)
    return len(stop_unstarted_runs(tx, tx.execute(query).scalars().all(), reason))


def jobs_with_calls(tx: Transaction, job_ids: Collection[str], *, lock: bool) -> set[str]:
    """Say which jobs have calls that have not begun. With `lock`, they can get no further one."""
    if not job_ids:
        return set()
    these = select(jobs.c.id).where(among(jobs.c.id, job_ids))
    if lock and tx.on_postgres:
        tx.execute(these.order_by(jobs.c.id).with_for_update())
    waiting = tx.execute(these.where(exists().where(job_calls.c.job_id == jobs.c.id))).scalars()
    return {*waiting, *(job for job, found in _call_runs(tx, job_ids).items() if found.unstarted)}


def _call_runs(tx: Transaction, job_ids: Collection[str]) -> dict[str, CallRuns]:
    found = tx.execute(_CALL_RUNS, {"job_ids": job_ids})
    return {job_id: CallRuns(*counts) for job_id, *counts in found}


def _take(tx: Transaction, job_id: str, limit: int) -> list[StoredCall]:
    rows = tx.execute(_TAKE, {"of_job": job_id, "now": tx.now, "limit": limit}) if limit else ()
    in_order = sorted(rows, key=lambda row: (row.due_at, row.id))
    return [StoredCall._make(row[:-1]) for row in in_order]


def _request(job: StoredJob, call: StoredCall) -> RunRequest:
    given, of_call = call.inputs or {}, OfCall(key=call.key)
    if "args" in given:
        of_call["args"] = given["args"]
    if "kwargs" in given:
        of_call["kwargs"] = given["kwargs"]
    if not isinstance(call.inputs, dict | None):
        of_call["unreadable"] = True
    origin = Origin(
        Trigger.CALL,
        call.created_by,
        params=job.definition.params | given.get("params", {}) or None,
        inputs={"call": of_call},
        call_key=call.key,
    )
    return RunRequest([JobRef.of(job)], job.rules, [call.due_at], origin)
