"""Forgets old history."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import delete, exists, select

from jobclock.durations import LONGEST
from jobs.store.db.batch import among
from jobs.store.db.schema import (
    job_teams,
    job_versions,
    jobs,
    node_is_present,
    nodes,
    run_is_active,
    runs,
)
from jobs.store.db.transaction import Transaction

KEPT_PER_JOB = 20
_BATCH = 500  # SQLite has one writer, and due runs queue behind each delete.


class ExpiredRuns(NamedTuple):
    expired: list[int]
    resume_after: int | None
    """It is None once the search has reached the runs that are young enough."""


def own_retentions(tx: Transaction) -> dict[str, timedelta]:
    query = select(jobs.c.id, jobs.c.keep_seconds).where(jobs.c.keep_seconds.is_not(None))
    longest = LONGEST.total_seconds()
    return {
        job_id: timedelta(seconds=seconds)
        for job_id, seconds in tx.execute(query)
        if seconds and 0 < seconds <= longest  # A damaged value must not remove anything.
    }


def find_expired_runs(
    tx: Transaction, *, cutoff: datetime, after: int, job_id: str | None = None
) -> ExpiredRuns:
    """Look at the next ended runs, by id: one job's, or those of jobs with no `keep_for`."""
    same_job = runs.alias("same_job")
    oldest_kept = (
        select(same_job.c.id)
        .where(same_job.c.job_id == runs.c.job_id)
        .order_by(same_job.c.id.desc())
        .offset(KEPT_PER_JOB - 1)
        .limit(1)
        .scalar_subquery()
    )
    # For an EXISTS, PostgreSQL would read all the jobs again with each batch.
    its_job = select(jobs.c.id).where(jobs.c.id == runs.c.job_id)
    dispensable = (runs.c.id < oldest_kept) | its_job.scalar_subquery().is_(None)
    if job_id is None:
        dispensable &= its_job.with_only_columns(jobs.c.keep_seconds).scalar_subquery().is_(None)
    query = select(runs.c.id, runs.c.finished_at, dispensable.label("dispensable"))
    if job_id is not None:
        query = query.where(runs.c.job_id == job_id)
    query = query.where(runs.c.id > after, ~run_is_active)
    batch = tx.execute(query.order_by(runs.c.id).limit(_BATCH)).all()
    old = [run for run in batch if run.finished_at < cutoff]
    more = len(batch) == _BATCH and bool(old)
    return ExpiredRuns([run.id for run in old if run.dispensable], batch[-1].id if more else None)


def remove_runs(tx: Transaction, run_ids: list[int]) -> None:
    """Their attempts and their output go with them."""
    tx.execute(delete(runs).where(among(runs.c.id, run_ids), runs.c.finished_at.is_not(None)))


def find_forgotten_jobs(tx: Transaction, *, cutoff: datetime) -> list[str]:
    """Return the deleted jobs of which only old versions are left."""
    job_id = job_versions.c.job_id
    query = select(job_id).where(
        job_versions.c.updated_at < cutoff,
        ~exists().where(jobs.c.id == job_id),
        ~exists().where(runs.c.job_id == job_id),
    )
    return list(tx.execute(query.distinct().limit(_BATCH)).scalars())


def remove_versions(tx: Transaction, job_ids: list[str]) -> None:
    still_deleted = ~exists().where(jobs.c.id == job_versions.c.job_id)
    tx.execute(delete(job_versions).where(among(job_versions.c.job_id, job_ids), still_deleted))
    has_versions = exists().where(job_versions.c.job_id == job_teams.c.job_id)
    tx.execute(delete(job_teams).where(among(job_teams.c.job_id, job_ids), ~has_versions))


def remove_departed_nodes(tx: Transaction, *, cutoff: datetime) -> None:
    tx.execute(delete(nodes).where(~node_is_present, nodes.c.heartbeat_at < cutoff))
