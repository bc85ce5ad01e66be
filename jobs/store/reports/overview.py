"""The queries that sum up many jobs."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import Select, bindparam, func, select

from jobs.model.overview import DueJob, Result, Sample
from jobs.model.run import FAILURES, Run, Status
from jobs.store.db.schema import job_health, jobs, runs
from jobs.store.db.transaction import Transaction
from jobs.store.reports.runs import find as find_run

_DUE_JOBS = select(*jobs.c[DueJob._fields]).order_by(jobs.c.next_run_at, jobs.c.sort_order)
_RESULTS = (
    select(*runs.c["id", "status", "due_at"])
    .where(runs.c.job_id == bindparam("job_id"))
    .order_by(runs.c.id.desc())
)


def failing(tx: Transaction, *, limit: int) -> Sample[Run]:
    last_runs = (
        select(job_health.c.last_run_id)
        .join(jobs, jobs.c.id == job_health.c.job_id)
        .where(job_health.c.last_status.in_(FAILURES))
    )
    return _runs(tx, last_runs.order_by(job_health.c.last_run_id.desc()), limit)


def running(tx: Transaction, *, limit: int) -> Sample[Run]:
    query = select(runs.c.id).where(runs.c.status == Status.RUNNING)
    return _runs(tx, query.order_by(runs.c.id), limit)


def unstarted(tx: Transaction, *, due_before: datetime, limit: int) -> Sample[Run]:
    query = select(runs.c.id).where(
        runs.c.status == Status.QUEUED, runs.c.started_at.is_(None), runs.c.due_at < due_before
    )
    return _runs(tx, query.order_by(runs.c.id), limit)


def unplanned(tx: Transaction, *, due_before: datetime, limit: int) -> Sample[DueJob]:
    query = _DUE_JOBS.where(jobs.c.next_run_at < due_before)
    return Sample([DueJob(*row) for row in tx.execute(query.limit(limit))], _count(tx, query))


def recent_results(
    tx: Transaction, job_ids: Iterable[str], *, limit: int
) -> dict[str, list[Result]]:
    """Return each job's last results, oldest first. One query would read all their history."""
    query = _RESULTS.limit(limit)
    return {
        job_id: [Result(*row) for row in tx.execute(query, {"job_id": job_id})][::-1]
        for job_id in job_ids
    }


def _runs(tx: Transaction, ids: Select[Any], limit: int) -> Sample[Run]:
    found = [find_run(tx, run_id) for run_id in tx.execute(ids.limit(limit)).scalars().all()]
    return Sample([run for run in found if run], _count(tx, ids))


def _count(tx: Transaction, query: Select[*tuple[Any, ...]]) -> int:
    rows = query.order_by(None).subquery()
    return int(tx.execute(select(func.count()).select_from(rows)).scalar_one())
