"""Jobs that cannot be read, that fail, or that have missed a due time."""

from typing import Any

from sqlalchemy import Exists, Row, Text, exists, func, select, type_coerce

from jobs.messages import Message, message, plural
from jobs.model.access import Scope
from jobs.model.attention import Concern
from jobs.model.base import Notice
from jobs.model.overview import Sample
from jobs.model.run import FAILURES, Status
from jobs.rules.blackouts import UnreadableCalendar
from jobs.rules.links import Link
from jobs.rules.reasons import KEPT_FOR_CALLS
from jobs.store.catalog import calendars, links
from jobs.store.catalog.job_filters import cause_of_unreadable, is_failing
from jobs.store.db.batch import among
from jobs.store.db.schema import job_calls, job_health, job_versions, jobs, runs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction
from jobs.store.reports.sample import sample

_RECORD_GONE = message("record_gone", "The record of that run is no longer kept.")


def unreadable(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    of_calendars = [
        Concern(subject=calendar.name, at=None, reason=Notice.of(calendar.cause))
        for calendar in calendars.by_name(tx).values()
        if isinstance(calendar, UnreadableCalendar)
    ]
    causes = cause_of_unreadable.subquery()
    query = select(jobs.c.id, jobs.c.name, causes.c.cause).join(causes, causes.c.id == jobs.c.id)
    of_jobs = sample(tx, query.order_by(jobs.c.name).where(in_scope(scope, jobs.c.id)), limit).map(
        lambda job: Concern(subject=job.name, job_id=job.id, at=None, reason=Notice.of(job.cause))
    )
    return Sample.of(of_calendars, limit).followed_by(of_jobs, limit)


def failing(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    last_failure = (
        select(runs.c.id)
        .where(runs.c.job_id == jobs.c.id, runs.c.status.in_(FAILURES))
        .order_by(runs.c.id.desc())
        .limit(1)
    )
    query = (
        select(jobs.c.id, jobs.c.name, job_health.c.failures)
        .add_columns(last_failure.scalar_subquery().label("run_id"))
        .join_from(job_health, jobs, jobs.c.id == job_health.c.job_id)
        .where(is_failing)
        .order_by(job_health.c.last_run_id.desc())
    )
    found = sample(tx, query.where(in_scope(scope, jobs.c.id)), limit)
    of_runs = select(*runs.c["id", "finished_at", "reason"]).where(
        among(runs.c.id, [job.run_id for job in found.items if job.run_id])
    )
    ends = {run.id: (run.finished_at, run.reason) for run in tx.execute(of_runs)}

    def concern(job: Row[*tuple[Any, ...]]) -> Concern:
        at, cause = ends.get(job.run_id, (None, None))
        reason = Notice.of(_with_count(cause or _RECORD_GONE, job.failures))
        return Concern(subject=job.name, job_id=job.id, run_id=job.run_id, at=at, reason=reason)

    return found.map(concern)


def unexpected(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    """Find the enabled jobs whose last run succeeded with values that were not as expected."""
    query = (
        select(jobs.c.name, *runs.c["id", "job_id", "finished_at", "reason"])
        .join_from(job_health, runs, runs.c.id == job_health.c.unexpected_run_id)
        .join(jobs, jobs.c.id == job_health.c.job_id)
        .where(jobs.c.enabled)
        .where(
            (job_health.c.unexpected_run_id == job_health.c.last_run_id)
            | (job_health.c.last_status == Status.STOPPED)
        )
        .order_by(job_health.c.unexpected_run_id.desc())
    )
    return sample(tx, query.where(in_scope(scope, jobs.c.id)), limit).map(
        lambda run: Concern(
            subject=run.name,
            job_id=run.job_id,
            run_id=run.id,
            at=run.finished_at,
            reason=Notice.of(run.reason or _RECORD_GONE),
        )
    )


def missed(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    """Find the enabled jobs that have not run since they missed a due time."""
    last_missed = (
        select(func.max(runs.c.id).label("id"))
        .where(runs.c.status == Status.MISSED)
        .group_by(runs.c.job_id)
        .subquery()
    )
    query = (
        select(jobs.c.name, *runs.c["id", "job_id", "due_at", "due_until", "reason"])
        .join_from(last_missed, runs, runs.c.id == last_missed.c.id)
        .join(jobs, jobs.c.id == runs.c.job_id)
        .where(jobs.c.enabled, ~_a_later_run_has_started())
        .order_by(runs.c.id.desc())
    )
    return sample(tx, query.where(in_scope(scope, jobs.c.id)), limit).map(
        lambda run: Concern(
            subject=run.name,
            job_id=run.job_id,
            run_id=run.id,
            at=run.due_until or run.due_at,
            reason=Notice.of(run.reason or _RECORD_GONE),
        )
    )


def _a_later_run_has_started() -> Exists:
    later = runs.alias("later")
    return exists().where(
        later.c.job_id == runs.c.job_id, later.c.id > runs.c.id, later.c.started_at.is_not(None)
    )


def _with_count(cause: Message, failures: int) -> Message:
    if failures == 1:
        return cause
    return plural(
        "failed_in_a_row",
        "It has failed {count} time in a row. {cause}",
        "It has failed {count} times in a row. {cause}",
        count=failures,
        cause=cause,
    )


def with_stranded_calls(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    """Find the jobs that only their calls have kept from being removed."""
    current = (job_versions.c.job_id == jobs.c.id) & (job_versions.c.version == jobs.c.version)
    query = (
        select(jobs.c.id, jobs.c.name, job_versions.c.paused_at)
        .join_from(jobs, job_versions, current)
        .where(
            ~jobs.c.enabled,
            type_coerce(job_versions.c.pause_reason, Text).contains(f'"{KEPT_FOR_CALLS.code}"'),
        )
        .where(exists().where(job_calls.c.job_id == jobs.c.id))
        .order_by(jobs.c.name)
    )
    reason = Notice.of(KEPT_FOR_CALLS)
    return sample(tx, query.where(in_scope(scope, jobs.c.id)), limit).map(
        lambda job: Concern(subject=job.name, job_id=job.id, at=job.paused_at, reason=reason)
    )


def calendars_that_run_out(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    found = [
        Concern(subject=name, at=None, reason=Notice.of(warning))
        for name, calendar in calendars.by_name(tx).items()
        if (warning := calendar.running_out(name, tx.now))
        and links.one_user_of(tx, scope, Link.BLACKOUT, name)
    ]
    return Sample.of(found, limit)
