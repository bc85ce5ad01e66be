"""Stored jobs as the service reports them."""

from collections.abc import Sequence

from jobs.admin.job_warnings import JobWarnings
from jobs.admin.references import calendar_warnings, missing_channels
from jobs.errors import BadValueError
from jobs.messages import message
from jobs.model.access import Scope
from jobs.model.base import Notice
from jobs.model.job import Job, PauseInfo
from jobs.rules.overlap import Activity
from jobs.rules.stored_job import StoredJob
from jobs.schedule.description import describe
from jobs.store.alerts import alert_states
from jobs.store.catalog import calls, hooks, jobs, nodes
from jobs.store.db.transaction import Transaction
from jobs.store.queue import backfills, job_health
from jobs.store.queue.activity import activity_of
from jobs.store.reports import progress
from jobs.store.reports.next_starts import NextStarts

_NO_HOOK = message("external_without_hook", "This job gets no pings until it has a hook.")


def view(tx: Transaction, scope: Scope, job: StoredJob) -> Job:
    hook = hooks.of_job(tx, job.id)
    if job.unreadable:
        found = [job.unreadable.cause]
    else:
        checks = JobWarnings(tx, [job])
        found = [
            *checks.of_schedule(job),
            *checks.of_running(job),
            *missing_channels(tx, job.definition),
            *calendar_warnings(tx, job.definition),
            *([_NO_HOOK] if job.definition.is_external and not hook else []),
        ]
    details = {
        "warnings": [Notice.of(warning) for warning in found],
        "served": nodes.any_serves(tx, job.source),
        "followers": jobs.names_of_followers(tx, scope, job.name),
        "backfill_left": backfills.left(tx, job.id) or None,
        "hook": hook,
        "waiting_calls": calls.count(tx, job.id),
    }
    return views(tx, [job])[0].model_copy(update=details)


def views(tx: Transaction, stored: Sequence[StoredJob]) -> list[Job]:
    ids = [job.id for job in stored]
    activity, results = activity_of(tx, ids), job_health.of_jobs(tx, ids)
    snoozes = alert_states.snoozes(tx, ids)
    starts = NextStarts(tx)
    under_way = progress.of_jobs(tx, activity) if activity else {}
    return [
        Job(
            **vars(job.definition),
            id=job.id,
            version=job.version,
            source=job.source,
            created_by=job.created_by,
            created_at=job.created_at,
            updated_by=job.updated_by,
            updated_at=job.updated_at,
            next_run_at=job.next_run_at,
            next_start_at=starts.of(job.rules, job.next_run_at),
            pause=PauseInfo.maybe(job.pause),
            snoozed_until=snoozes.get(job.id),
            active_runs=activity.get(job.id, Activity()).runs,
            progress=under_way.get(job.id),
            last_status=results[job.id].last_status if job.id in results else None,
            unexpected=_is_unexpected(results.get(job.id)),
            schedule_description=_in_words(job),
            unreadable=Notice.of(job.unreadable.cause) if job.unreadable else None,
        )
        for job in stored
    ]


def _is_unexpected(health: job_health.Health | None) -> bool:
    return health is not None and health.unexpected_run_id == health.last_run_id


def _in_words(job: StoredJob) -> str:
    """Every list shows this, also that of an older client, so a broken job says its cause here."""
    if job.unreadable:
        return str(job.unreadable.cause)
    try:
        return describe(
            job.rules.schedule,
            after=job.definition.after,
            after_failure=job.definition.after_failure,
        )
    except BadValueError as error:
        return str(error)
