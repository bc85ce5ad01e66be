"""When jobs ran, waited or did not run, for the timeline."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import (
    ColumnElement,
    Integer,
    case,
    func,
    literal,
    literal_column,
    or_,
    select,
    type_coerce,
)

from jobs.model.access import Scope
from jobs.model.overview import BusySpan
from jobs.model.run import AFTER_THE_FACT, NOT_RUN
from jobs.store.db.batch import among
from jobs.store.db.schema import attempts, jobs, run_is_active, run_is_scheduled, runs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import UtcTime

_STEPS = 250
"""The past is divided into this many steps, and a gap within one is too narrow to be seen."""
# No index knows when a run ended. So the search begins a day, and then some runs, before the span.
_EARLIER, _EARLIER_RUNS = timedelta(days=1), 20


def runs_by_minute(tx: Transaction, scope: Scope, *, since: datetime) -> dict[datetime, int]:
    # SQLite holds a time as a count of microseconds.
    sql = "date_trunc('minute', due_at)" if tx.on_postgres else "due_at / 60000000 * 60000000"
    # Counting each due time first follows the index, and leaves few rows to sort.
    by_due_time = (
        select(runs.c.due_at, func.count().label("runs"))
        .where(runs.c.due_at.between(since, tx.now), runs.c.status.not_in(NOT_RUN))
        .where(in_scope(scope, runs.c.job_id))
        .group_by(runs.c.due_at)
        .subquery()
    )
    minute = literal_column(sql, UtcTime()).label("minute")
    counts = tx.pairs(select(minute, func.sum(by_due_time.c.runs)).group_by(minute))
    return {at: int(count) for at, count in counts.items()}


def stretches(tx: Transaction, job_ids: Collection[str], *, since: datetime) -> list[BusySpan]:
    """Each attempt has its own span, so the wait for a retry or a rerun is no part of one."""
    now = literal(tx.now, UtcTime())
    not_run = runs.c.status.in_(NOT_RUN)
    # The due time of a rerun or a backfill says nothing about when it began to wait.
    due = case((runs.c.trigger.in_(AFTER_THE_FACT), now), else_=runs.c.due_at)
    ready = func.coalesce(attempts.c.ready_at, due)
    waits_since = case((ready < now, ready), else_=now)
    start = func.coalesce(attempts.c.started_at, attempts.c.finished_at, waits_since)
    end = func.coalesce(attempts.c.finished_at, now)
    spans = (
        select(
            *runs.c["id", "job_id"],
            func.coalesce(attempts.c.status, runs.c.status).label("status"),
            case((not_run, runs.c.due_at), else_=start).label("start"),
            case((not_run, func.coalesce(runs.c.due_until, runs.c.due_at)), else_=end).label("end"),
        )
        .outerjoin_from(runs, attempts, (attempts.c.run_id == runs.c.id) & ~not_run)
        .where(_recent_runs_of(tx, job_ids, since), not_run | attempts.c.id.is_not(None))
        .where(run_is_active | (runs.c.finished_at >= since) | (runs.c.due_until >= since))
        .subquery()
    )
    step = _step_of(tx, spans.c.start, max(int((tx.now - since).total_seconds() / _STEPS), 1))
    query = (
        select(*spans.c["job_id", "status"], func.max(spans.c.id))
        .add_columns(func.min(spans.c.start), func.max(spans.c.end))
        .where(spans.c.end >= since)
        .group_by(*spans.c["job_id", "status"], step)
    )
    return [BusySpan(*row) for row in tx.execute(query)]


def _recent_runs_of(
    tx: Transaction, job_ids: Collection[str], since: datetime
) -> ColumnElement[bool]:
    earlier = (
        select(runs.c.id)
        .where(runs.c.job_id == jobs.c.id, run_is_scheduled, runs.c.due_at < since - _EARLIER)
        .order_by(runs.c.due_at.desc())
        .offset(_EARLIER_RUNS)
        .limit(1)
    )
    first_ids = tx.pairs(
        select(jobs.c.id, earlier.scalar_subquery()).where(among(jobs.c.id, job_ids))
    )
    return or_(
        among(runs.c.job_id, job_ids) & run_is_active,
        *((runs.c.job_id == job) & (runs.c.id >= (first or 0)) for job, first in first_ids.items()),
    )


def _step_of(tx: Transaction, time: ColumnElement[datetime], seconds: int) -> ColumnElement[int]:
    if tx.on_postgres:
        return func.floor(func.date_part("epoch", time) / seconds)
    return type_coerce(time, Integer) // (seconds * 1_000_000)
