"""Finding and saving jobs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace as with_fields
from datetime import datetime
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Row, bindparam, delete, func, literal, select, update

from jobs.model import refusals
from jobs.model.access import Scope
from jobs.model.queries import JobQuery
from jobs.rules import reasons
from jobs.rules.blackouts import JobBlackouts
from jobs.rules.events import Signal
from jobs.rules.job_rules import JobRules, read_rules, write_rules
from jobs.rules.links import FOLLOWING
from jobs.rules.stored_job import StoredJob
from jobs.rules.unreadable import Unreadable
from jobs.store.alerts import alert_states
from jobs.store.catalog import calendars, job_reports, links, search_text, teams, versions
from jobs.store.catalog.job_filters import conditions_of
from jobs.store.db.batch import Inserter, among
from jobs.store.db.paging import Cursors, fetch_page
from jobs.store.db.schema import job_health, job_links, job_teams, job_versions, jobs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import UNREADABLE_TIME


class _Row(NamedTuple):
    id: str
    created_by: str
    created_at: datetime
    name: str
    version: int
    source: str | None
    takeover_at: datetime | None
    next_run_at: datetime | None
    enabled: bool
    paused_until: datetime | None
    sort_order: int
    rules: str
    runs_at_start: bool
    pool: str | None
    alerts: str | None
    tags: tuple[str, ...] | None
    search_text: str
    keep_seconds: float | None


_insert = Inserter(_Row, jobs)
_SET_AT_CREATION = ("id", "created_by", "created_at")
# The join is an outer one, so that a job whose version is gone can be seen and deleted.
_JOBS = select(
    jobs.c.id.label("job_id"),
    *job_versions.c["definition", "anchor", "paused_by", "paused_at", "pause_reason"],
    job_versions.c.paused_until,
    func.coalesce(job_versions.c.updated_by, jobs.c.created_by).label("updated_by"),
    func.coalesce(job_versions.c.updated_at, jobs.c.created_at).label("updated_at"),
    *jobs.c["name", "version", "source", "created_by", "created_at", "takeover_at"],
    *jobs.c["next_run_at", "sort_order", "rules", "tags"],
    select(job_teams.c.team).where(job_teams.c.job_id == jobs.c.id).scalar_subquery().label("team"),
).outerjoin_from(
    jobs,
    job_versions,
    (job_versions.c.job_id == jobs.c.id) & (job_versions.c.version == jobs.c.version),
)
_CHANGED_BY_A_PAUSE = ("version", "enabled", "paused_until", "next_run_at")
_UPDATE = update(jobs).where(jobs.c.id == bindparam("job_id"))


def lock_definitions(tx: Transaction) -> None:
    """Changes to definitions take turns, so that a check across jobs holds until the commit."""
    tx.lock("definitions")


def find(tx: Transaction, scope: Scope, id_or_name: str, *, lock: bool = False) -> StoredJob | None:
    # With OR, a writer on PostgreSQL would read every job, since it uses one index at a time.
    with_name = select(jobs.c.id).where(jobs.c.name == id_or_name).correlate(None)
    named = jobs.c.id.in_([literal(id_or_name), with_name.scalar_subquery()])
    # The scope is tested on what was read, since the job may have moved during the wait for a lock.
    found = [job for job in where(tx, named, lock=lock) if scope.covers(job.team, job.id)]
    return min(found, key=lambda job: job.id != id_or_name, default=None)


def find_all(
    tx: Transaction,
    key: Literal["id", "name", "source", "pool"],
    values: Collection[str],
    *,
    lock: bool = False,
) -> list[StoredJob]:
    return where(tx, among(jobs.c[key], values), lock=lock) if values else []


def of_team(tx: Transaction, team: str, *, lock: bool = False) -> list[StoredJob]:
    return where(tx, in_scope(Scope(frozenset([team])), jobs.c.id), lock=lock)


def whose_pause_is_over(tx: Transaction) -> list[StoredJob]:
    return where(tx, jobs.c.paused_until <= tx.now, lock=True)


def where(
    tx: Transaction, condition: ColumnElement[bool], *, lock: bool = False
) -> list[StoredJob]:
    if lock and tx.on_postgres:
        # The lock has its own statement. A join that waited for it would look for a version that is
        # newer than its snapshot, and find no job.
        tx.execute(
            select(jobs.c.id).where(condition).order_by(jobs.c.id).with_for_update(key_share=True)
        )
    return [_from_row(row) for row in tx.execute(_JOBS.where(condition))]


def mentioning(tx: Transaction, text: str) -> list[StoredJob]:
    """Return the jobs in whose definition some value is this text."""
    return where(tx, job_versions.c.definition.contains(to_json(text).decode(), autoescape=True))


def page(
    tx: Transaction, scope: Scope, query: JobQuery, *, skip: int = 0
) -> tuple[list[StoredJob], Cursors]:
    matching = _JOBS.where(*conditions_of(scope, query))
    rows, cursors = fetch_page(tx, matching, query, jobs.c.sort_order, jobs.c.name, skip=skip)
    return [_from_row(row) for row in rows], cursors


def count(tx: Transaction, scope: Scope, query: JobQuery) -> int:
    return int(
        tx.execute(
            select(func.count()).select_from(jobs).where(*conditions_of(scope, query))
        ).scalar_one()
    )


def names_of_followers(tx: Transaction, scope: Scope, leader: str) -> list[str]:
    query = select(jobs.c.name).join_from(job_links, jobs).distinct().order_by(jobs.c.name)
    follows = query.where(job_links.c.name == leader, job_links.c.link.in_(FOLLOWING))
    return list(tx.execute(follows.where(in_scope(scope, jobs.c.id))).scalars())


def add(tx: Transaction, new: Sequence[StoredJob]) -> None:
    new = _with_moved_times(tx, new)
    _insert(tx, map(_to_row, new))
    _add_versions(tx, new)


def replace(tx: Transaction, revised: Sequence[StoredJob]) -> None:
    """Save the next version of jobs that were read with their lock."""
    if not revised:
        return
    revised = _with_moved_times(tx, revised)
    whole = [job for job in revised if not job.unreadable]
    changing = [name for name in _Row._fields if name not in _SET_AT_CREATION]
    tx.execute_each(_UPDATE, [_values(job, changing) for job in whole])
    # An unreadable job can only be paused or resumed, and keeps all else for its repair.
    tx.execute_each(
        _UPDATE, [_values(job, _CHANGED_BY_A_PAUSE) for job in revised if job.unreadable]
    )
    links.remove(tx, [job.id for job in whole])
    alert_states.forget_unreadable(tx, [job.id for job in whole])
    _add_versions(tx, revised)


def set_sources(tx: Transaction, sources: Mapping[str, str | None]) -> None:
    tx.execute_each(_UPDATE, [{"job_id": id_, "source": source} for id_, source in sources.items()])


def vacate_names(tx: Transaction, job_ids: Collection[str]) -> None:
    """Free the names of jobs that are about to be renamed, so that two can swap theirs."""
    tx.execute_each(_UPDATE, [{"job_id": job_id, "name": f"\n{job_id}"} for job_id in job_ids])


def remove(tx: Transaction, job_ids: Collection[str]) -> None:
    if job_ids:
        tx.execute(delete(jobs).where(among(jobs.c.id, job_ids)))
        tx.execute(delete(job_health).where(among(job_health.c.job_id, job_ids)))
        job_reports.remove(tx, job_ids)
        alert_states.remove(tx, job_ids)


def _with_moved_times(tx: Transaction, saved: Sequence[StoredJob]) -> list[StoredJob]:
    """A job works out its next due time without its calendars, which only the database has."""
    calendars_named = cache(partial(calendars.by_name, tx))

    @cache
    def next_time(rules: JobRules) -> datetime | None:
        return JobBlackouts.of(rules, calendars_named(rules.blackouts)).times.next_after(tx.now)

    def moved(job: StoredJob) -> StoredJob:
        is_due = job.next_run_at is not None and job.next_run_at <= tx.now
        if job.definition.enabled and job.rules.moves_times and not (is_due or job.unreadable):
            return with_fields(job, next_run_at=next_time(job.rules))
        return job

    return list(map(moved, saved))


def _add_versions(tx: Transaction, saved: Sequence[StoredJob]) -> None:
    versions.add(tx, saved)
    teams.assign(tx, saved)
    links.add(tx, [job for job in saved if not job.unreadable])
    alert_states.expect_successes(tx, saved)
    if saved:
        tx.events.append(Signal.SCHEDULES)


def _values(job: StoredJob, columns: Sequence[str]) -> dict[str, object]:
    row = _to_row(job)
    return {"job_id": job.id} | {name: getattr(row, name) for name in columns}


def _to_row(job: StoredJob) -> _Row:
    definition, alerts = job.definition, job.definition.alerts
    return _Row(
        id=job.id,
        created_by=job.created_by,
        created_at=job.created_at,
        name=definition.name,
        version=job.version,
        source=job.source,
        takeover_at=job.takeover_at,
        next_run_at=job.next_run_at,
        enabled=definition.enabled,
        paused_until=job.pause.until if job.pause else None,
        sort_order=definition.sort_order,
        rules=write_rules(job.rules),
        runs_at_start=bool(job.rules.schedule.events),
        pool=definition.pool,
        alerts=alerts.model_dump_json(exclude_defaults=True) if alerts else None,
        tags=tuple(map(str.casefold, definition.tags)) or None,
        search_text=search_text.text_of(definition),
        keep_seconds=definition.keep_for.total_seconds() if definition.keep_for else None,
    )


def _from_row(row: Row[*tuple[Any, ...]]) -> StoredJob:
    rules, unreadable = _read_derived_columns(row)

    def from_other_columns() -> dict[str, Any]:
        listed = {"tags": list(row.tags), "sort_order": row.sort_order}
        return listed | (rules.to_fields() if rules else {})

    fields = versions.fields_of(row, from_other_columns)
    if in_definition := fields["unreadable"]:  # Mending the job must not take it out of its team.
        fields["definition"] = fields["definition"].model_copy(update={"team": row.team})
    fields["unreadable"] = with_fields(in_definition, rules=rules) if in_definition else unreadable
    return StoredJob(
        **fields,
        source=row.source,
        created_by=row.created_by,
        created_at=row.created_at,
        next_run_at=None if row.next_run_at == UNREADABLE_TIME else row.next_run_at,
        takeover_at=row.takeover_at,
    )


def _read_derived_columns(row: Row[*tuple[Any, ...]]) -> tuple[JobRules | None, Unreadable | None]:
    try:
        rules = read_rules(row.rules)
    except ValidationError as error:
        return None, Unreadable.of("rules", error)
    if row.next_run_at == UNREADABLE_TIME:
        return rules, Unreadable(reasons.unreadable_job("next_run_at", refusals.INVALID_VALUE))
    return rules, None
