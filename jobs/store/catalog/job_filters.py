"""The conditions by which jobs are searched and filtered."""

from sqlalchemy import ColumnElement, exists, func, select

from jobs.model.access import Scope
from jobs.model.job import SERVICE
from jobs.model.queries import JobQuery, JobState
from jobs.model.run import FAILURES
from jobs.store.catalog.search_text import words_of
from jobs.store.db.schema import job_health, job_versions, jobs, run_is_active, runs, watches
from jobs.store.db.scopes import in_scope

_is_current_version = (job_versions.c.job_id == jobs.c.id) & (
    job_versions.c.version == jobs.c.version
)
_failed_during_its_pause = (
    exists()
    .where(_is_current_version, runs.c.job_id == jobs.c.id, runs.c.status.in_(FAILURES))
    .where(runs.c.finished_at > job_versions.c.paused_at)
    .correlate(jobs)
)
# A run that was stopped changes nothing here. A pause does, since it shows that somebody knows.
is_failing = (job_health.c.failures > 0) & (jobs.c.enabled | _failed_during_its_pause)

_cause = func.coalesce(watches.c.unreadable, job_versions.c.pause_reason)
cause_of_unreadable = (
    select(jobs.c.id, _cause.label("cause"))
    .outerjoin_from(jobs, watches, watches.c.job_id == jobs.c.id)
    .outerjoin(job_versions, _is_current_version & ~jobs.c.enabled)
    .where(watches.c.unreadable.is_not(None) | (job_versions.c.paused_by == SERVICE))
)
"""The jobs that the service has found it cannot read, or has paused for a fault."""

_STATES: dict[JobState, ColumnElement[bool]] = {
    JobState.ENABLED: jobs.c.enabled.is_(True),
    JobState.PAUSED: jobs.c.enabled.is_(False),
    JobState.RUNNING: jobs.c.id.in_(select(runs.c.job_id).where(run_is_active)),
    JobState.FAILING: exists().where(job_health.c.job_id == jobs.c.id, is_failing).correlate(jobs),
    JobState.UNREADABLE: jobs.c.id.in_(select(cause_of_unreadable.subquery().c.id)),
}


def has_tag(tag: str) -> ColumnElement[bool]:
    return jobs.c.tags.contains(f"\n{tag.casefold()}\n", autoescape=True)


def conditions_of(scope: Scope, query: JobQuery) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = [
        jobs.c.search_text.contains(word, autoescape=True) for word in words_of(query.q)
    ]
    conditions.append(in_scope(scope, jobs.c.id))
    if query.team:
        conditions.append(in_scope(Scope(frozenset([query.team])), jobs.c.id))
    if query.tag:
        conditions.append(has_tag(query.tag))
    if query.source:
        conditions.append(jobs.c.source == query.source)
    if query.state:
        conditions.append(_STATES[query.state])
    if query.last_status:
        ended_so = select(job_health.c.job_id).where(
            job_health.c.last_status.in_(query.last_status)
        )
        conditions.append(jobs.c.id.in_(ended_so))
    return conditions
