"""Reads and inserts the attempts of runs that the caller has locked or just created."""

from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, bindparam, case, insert, literal, select

from jobs.messages import Message
from jobs.model.run import Status
from jobs.rules.events import RetryPlanned, Signal
from jobs.rules.retries import NextTry
from jobs.rules.run_state import AttemptState
from jobs.store.db.batch import Inserter, among, columns_for
from jobs.store.db.schema import HELD_BACK, attempt_is_active, attempt_starts_together, attempts
from jobs.store.db.transaction import Transaction


class FirstAttempt(NamedTuple):
    run_id: int
    job_id: str
    sort_order: int
    due_at: datetime
    task: int
    task_count: int
    pinned_node: str | None
    pool: str | None
    labels: tuple[str, ...] | None
    in_turn: bool | None
    begins_call: bool | None
    held: bool | None = None
    status: Status = Status.QUEUED
    error: Message | None = None
    finished_at: datetime | None = None
    step: str | None = None
    step_task: int | None = None
    ready_at: datetime | None = None
    ping_by: datetime | None = None
    number: int = 1


_insert = Inserter(FirstAttempt, attempts)
_IN_ORDER = select(*columns_for(AttemptState, attempts)).order_by(
    attempts.c.run_id, attempts.c.task, attempts.c.number
)
_OF_RUNS = _IN_ORDER.where(among(attempts.c.run_id, bindparam("run_ids")))
_are_of_tasks = and_(
    attempts.c.run_id == bindparam("run_id"),
    attempts.c.task.between(bindparam("first"), bindparam("last")),
)
_OF_TASKS = _IN_ORDER.where(_are_of_tasks)
_ACTIVE_STATUSES = select(attempts.c.status).where(_are_of_tasks, attempt_is_active).distinct()

_KEPT_IN_A_RETRY = (
    *("run_id", "task", "step", "step_task", "job_id", "due_at", "sort_order", "task_count"),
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


def of_runs(tx: Transaction, run_ids: Collection[int]) -> dict[int, list[AttemptState]]:
    found = map(AttemptState._make, tx.execute(_OF_RUNS, {"run_ids": run_ids}).all())
    return {run_id: list(group) for run_id, group in groupby(found, attrgetter("run_id"))}


def of_tasks(tx: Transaction, run_id: int, first: int, count: int) -> list[AttemptState]:
    wanted = {"run_id": run_id, "first": first, "last": first + count - 1}
    return list(map(AttemptState._make, tx.execute(_OF_TASKS, wanted).all()))


def active_statuses(tx: Transaction, run_id: int, first: int, count: int) -> set[Status]:
    wanted = {"run_id": run_id, "first": first, "last": first + count - 1}
    return set(tx.execute(_ACTIVE_STATUSES, wanted).scalars())


def add_first(tx: Transaction, rows: Sequence[FirstAttempt]) -> None:
    if rows:
        _insert(tx, rows)
        tx.events.append(Signal.QUEUE)


def add_retries(tx: Transaction, job_name: str, retries: Sequence[NextTry]) -> None:
    rows = [{"failed_id": each.after.id, "retry_at": each.ready_at} for each in retries]
    tx.execute_each(_RETRY, rows)
    tx.events += [RetryPlanned(job_name, each.after, each.ready_at) for each in retries]
    tx.events.append(Signal.QUEUE)
