"""The state of the whole cluster, in numbers."""

from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sqlalchemy import func, select

from jobs.model.access import Scope
from jobs.model.run import AFTER_THE_FACT
from jobs.store.db.batch import among
from jobs.store.db.schema import (
    alert_is_pending,
    alerts,
    attempt_is_ours_to_run,
    attempt_is_waiting,
    attempts,
    job_calls,
    job_health,
    job_reports,
    jobs,
    runs,
)
from jobs.store.db.scopes import channel_in_scope, in_scope, job_ids_in
from jobs.store.db.transaction import Transaction
from jobs.store.queue.calls import earliest_by_job
from jobs.store.queue.claim import attempt_is_ready


class Totals(NamedTuple):
    enabled_jobs: int
    paused_jobs: int
    waiting: int
    ready: int
    earliest_due_at: datetime | None


class JobGauges(NamedTuple):
    name: str
    failures: int
    last_success_at: datetime | None


def totals(tx: Transaction, scope: Scope) -> Totals:
    of_jobs = select(func.count()).select_from(jobs).where(in_scope(scope, jobs.c.id))
    of_attempts = (
        select(func.count()).select_from(attempts).where(in_scope(scope, attempts.c.job_id))
    )
    queries = (
        of_jobs.where(jobs.c.enabled),
        of_jobs.where(~jobs.c.enabled),
        of_attempts.where(attempt_is_waiting, attempt_is_ours_to_run),
        of_attempts.where(attempt_is_ready),
        of_jobs.with_only_columns(func.min(jobs.c.next_run_at)),
    )
    together = select(*(query.scalar_subquery() for query in queries))
    return Totals(*tx.execute(together, {"now": tx.now}).one())


def calls(tx: Transaction, scope: Scope) -> tuple[int, datetime | None]:
    """Return how many calls wait, and when the first of any job that is not paused is due."""
    waiting = select(func.count()).select_from(job_calls).where(in_scope(scope, job_calls.c.job_id))
    earliest = earliest_by_job(tx)
    visible = earliest.keys() if scope.is_everything else earliest.keys() & job_ids_in(tx, scope)
    return tx.execute(waiting).scalar_one(), min((earliest[id_] for id_ in visible), default=None)


def of_jobs(tx: Transaction, scope: Scope, *, limit: int) -> list[JobGauges]:
    """Return the figures of enabled jobs that have run, with the failing jobs first."""
    query = (
        select(jobs.c.name, *job_health.c["failures", "last_success_at"])
        .join_from(jobs, job_health, job_health.c.job_id == jobs.c.id)
        .where(in_scope(scope, jobs.c.id), jobs.c.enabled)
        .order_by(job_health.c.failures == 0, jobs.c.sort_order, jobs.c.name)
    )
    return [JobGauges(*row) for row in tx.execute(query.limit(limit))]


def latest_numbers(tx: Transaction, scope: Scope, *, limit: int) -> list[tuple[str, str, float]]:
    """Return the job's name, the value's name and the number, for enabled jobs."""
    query = (
        select(jobs.c.name, job_reports.c.numbers)
        .join_from(job_reports, jobs, jobs.c.id == job_reports.c.job_id)
        .where(in_scope(scope, jobs.c.id), jobs.c.enabled, job_reports.c.numbers.is_not(None))
        .order_by(jobs.c.sort_order, jobs.c.name)
    )
    rows = tx.execute(query.limit(limit)).all()
    found = ((job, *value) for job, numbers in rows for value in (numbers or {}).items())
    return list(islice(found, limit))


def pending_alerts(tx: Transaction, scope: Scope) -> dict[str, int]:
    """Return how many alerts wait for each channel, even for one that does not exist."""
    query = select(alerts.c.channel, func.count()).where(
        alert_is_pending, channel_in_scope(scope, alerts.c.channel)
    )
    return dict(tx.execute(query.group_by(alerts.c.channel)).all())


def run_after_the_fact(tx: Transaction, run_ids: list[int]) -> set[int]:
    """Return those of the runs that were asked for when their due time had passed already."""
    query = select(runs.c.id).where(runs.c.trigger.in_(AFTER_THE_FACT))
    return set(tx.execute(query.where(among(runs.c.id, run_ids))).scalars())
