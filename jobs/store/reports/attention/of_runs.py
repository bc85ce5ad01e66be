"""Active runs that are stuck, late, far slower than usual, or waiting to retry."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, exists, false, func, literal, or_, select

from jobs.messages import Message, joined, message
from jobs.model.access import Scope
from jobs.model.attention import Concern
from jobs.model.base import Notice
from jobs.model.node import Node
from jobs.model.overview import Sample
from jobs.model.run import AFTER_THE_FACT, Status
from jobs.rules import reasons, step_reasons
from jobs.rules.slowness import why_slow
from jobs.store.alerts.alert_states import read_alerts
from jobs.store.db.schema import (
    attempt_is_active,
    attempt_is_claimed,
    attempt_is_ours_to_run,
    attempt_is_waiting,
    attempt_waits_out_a_pause,
    attempts,
    job_health,
    jobs,
    run_steps,
    runs,
    step_awaits_approval,
)
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction
from jobs.store.queue.claim import waiting_targets
from jobs.store.reports import waiting
from jobs.store.reports.sample import sample

LATE_AFTER = timedelta(minutes=1)

_NOT_PLANNED = message("not_planned", "The job is due, and no service has got to it yet.")
# Grouped by the run alone, SQLite would walk the index of all attempts, for its order.
_OF_ONE_RUN = attempts.c["job_id", "run_id"]
_ready_since = func.coalesce(attempts.c.ready_at, attempts.c.due_at)
_earlier = attempts.alias("earlier")
_later = runs.alias("later")
# A stretch of more than 1,000 due times has no count, and so is taken as that many.
_skips_since = (
    select(func.sum(func.coalesce(_later.c.due_count, 1000)))
    .where(_later.c.job_id == runs.c.job_id, _later.c.id > runs.c.id)
    .where(_later.c.status == Status.SKIPPED, _later.c.due_until.is_not(None))
    .scalar_subquery()
)


def stuck(tx: Transaction, scope: Scope, cluster: Sequence[Node], limit: int) -> Sample[Concern]:
    """Find the runs that no node can take, and those that began and have stood still since."""
    a_task_just_ended = exists().where(
        _earlier.c.run_id == runs.c.id, _earlier.c.finished_at >= tx.now - LATE_AFTER
    )
    stands_still = runs.c.started_at.is_not(None) & ~a_task_just_ended
    return _long_queued(tx, scope, stands_still | _no_node_takes_it(tx, cluster), limit)


def late(tx: Transaction, scope: Scope, cluster: Sequence[Node], limit: int) -> Sample[Concern]:
    """Find the due times that have no run yet, and the runs that still wait to start."""
    due = select(*jobs.c["id", "name", "next_run_at"]).order_by(jobs.c.next_run_at)
    unplanned = sample(
        tx, due.where(in_scope(scope, jobs.c.id), jobs.c.next_run_at < tx.now - LATE_AFTER), limit
    ).map(
        lambda job: Concern(
            subject=job.name, job_id=job.id, at=job.next_run_at, reason=Notice.of(_NOT_PLANNED)
        )
    )
    unstarted = (
        runs.c.started_at.is_(None)
        & runs.c.trigger.not_in(AFTER_THE_FACT)
        & ~_no_node_takes_it(tx, cluster)
    )
    return unplanned.followed_by(_long_queued(tx, scope, unstarted, limit), limit)


def retrying(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    to_come = select(func.min(attempts.c.id)).where(
        attempt_is_waiting, attempts.c.ready_at > tx.now
    )
    failed_before = (
        (_earlier.c.run_id == attempts.c.run_id)
        & (_earlier.c.task == attempts.c.task)
        & (_earlier.c.number == attempts.c.number - 1)
    )
    query = (
        select(*runs.c["id", "job_id", "job_name"], *attempts.c["number", "ready_at"])
        .add_columns(*_earlier.c["finished_at", "error"])
        .join_from(attempts, runs)
        .join(_earlier, failed_before)
        .where(attempts.c.id.in_(to_come.group_by(*_OF_ONE_RUN)))
        .order_by(attempts.c.ready_at.desc())
    )
    return sample(tx, query.where(in_scope(scope, runs.c.job_id)), limit).map(
        lambda run: _about(run, run.finished_at, _with_retry(run.error, run.number, run.ready_at))
    )


def awaiting_approval(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    query = (
        select(*runs.c["id", "job_id", "job_name"], *run_steps.c["name", "ready_at"])
        .join_from(run_steps, runs)
        .where(step_awaits_approval, runs.c.finished_at.is_(None))
        .order_by(run_steps.c.run_id)
    )
    return sample(tx, query.where(in_scope(scope, runs.c.job_id)), limit).map(
        lambda step: _about(step, step.ready_at, step_reasons.awaiting_approval(step.name))
    )


def slow(tx: Transaction, scope: Scope, limit: int) -> Sample[Concern]:
    # The time counts from the attempt's start, so that the wait for a retry is no part of it.
    running = (
        select(attempts.c.run_id, func.min(attempts.c.started_at).label("since"))
        .where(attempt_is_claimed, attempts.c.started_at.is_not(None))
        .group_by(*_OF_ONE_RUN)
        .subquery()
    )
    query = (
        select(*runs.c["id", "job_id", "job_name"], running.c.since, jobs.c.alerts)
        .add_columns(job_health.c.usual_seconds, _skips_since.label("skips"))
        .join_from(running, runs, runs.c.id == running.c.run_id)
        .outerjoin(jobs, jobs.c.id == runs.c.job_id)
        .outerjoin(job_health, job_health.c.job_id == runs.c.job_id)
        .where(in_scope(scope, runs.c.job_id))
        .order_by(running.c.since)
    )
    found = [
        _about(run, run.since, reason)
        for run in tx.execute(query).all()
        if (
            reason := why_slow(
                tx.now - run.since,
                limit=read_alerts(tx, run.job_id, run.alerts).longer_than,
                usual_seconds=run.usual_seconds,
                skips=run.skips or 0,
            )
        )
    ]
    return Sample.of(found, limit)


def _long_queued(
    tx: Transaction, scope: Scope, condition: ColumnElement[bool], limit: int
) -> Sample[Concern]:
    since = func.min(_ready_since).label("since")
    run = runs.c["id", "job_id", "job_name"]
    query: Select[*tuple[Any, ...]] = (
        select(*run, since)
        .join_from(attempts, runs)
        .where(attempt_is_active, attempt_is_ours_to_run, runs.c.status == Status.QUEUED)
        .where(_ready_since < tx.now - LATE_AFTER, ~attempt_waits_out_a_pause, condition)
        .group_by(*run)
        .order_by(since, runs.c.id)
    )
    queued = sample(tx, query.where(in_scope(scope, runs.c.job_id)), limit)
    waits = waiting.reasons_of(tx, [each.id for each in queued.items])
    return queued.map(lambda each: _about(each, each.since, waits[each.id]))


def _no_node_takes_it(tx: Transaction, cluster: Sequence[Node]) -> ColumnElement[bool]:
    unserved = (
        attempts.c.labels.is_not_distinct_from(literal(labels or None, attempts.c.labels.type))
        & attempts.c.pinned_node.is_not_distinct_from(pinned_node)
        for labels, pinned_node in waiting_targets(tx)
        if not any(node.takes(labels, pinned_node) for node in cluster)
    )
    return or_(false(), *unserved)


def _with_retry(error: Message | None, number: int, at: datetime) -> Message:
    retry = reasons.waiting_to_retry(number, at)
    return joined(error, retry) if error else retry


def _about(run: Row[*tuple[Any, ...]], at: datetime | None, reason: Message) -> Concern:
    return Concern(
        subject=run.job_name, job_id=run.job_id, run_id=run.id, at=at, reason=Notice.of(reason)
    )
