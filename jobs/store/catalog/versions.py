"""Every version that a job has had."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Row, func, select

from jobs.messages import Message
from jobs.model.access import Scope
from jobs.model.definition import JobDefinition
from jobs.model.fields import STORED
from jobs.model.queries import PageQuery
from jobs.rules import reasons
from jobs.rules.stored_job import Pause, StoredVersion
from jobs.rules.unreadable import Unreadable, readable_part, with_enabled
from jobs.store.db.batch import Inserter, among
from jobs.store.db.paging import Cursors, fetch_page
from jobs.store.db.schema import job_versions, jobs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction

_DEFINITION = TypeAdapter(JobDefinition)


class _Row(NamedTuple):
    job_id: str
    version: int
    name: str
    definition: str
    anchor: datetime | None
    updated_by: str
    updated_at: datetime
    paused_by: str | None
    paused_at: datetime | None
    pause_reason: Message | None
    paused_until: datetime | None


_insert = Inserter(_Row, job_versions)


def add(tx: Transaction, versions: Sequence[StoredVersion]) -> None:
    _insert(tx, map(_to_row, versions))


def find(tx: Transaction, job_id: str, number: int) -> StoredVersion | None:
    query = select(job_versions).filter_by(job_id=job_id, version=number)
    return next((StoredVersion(**fields_of(row)) for row in tx.execute(query)), None)


def current_at(tx: Transaction, job_id: str, time: datetime) -> StoredVersion | None:
    query = (
        select(job_versions)
        .where(job_versions.c.job_id == job_id, job_versions.c.updated_at <= time)
        .order_by(job_versions.c.version.desc())
        .limit(1)
    )
    return next((StoredVersion(**fields_of(row)) for row in tx.execute(query)), None)


def page(tx: Transaction, job_id: str, query: PageQuery) -> tuple[list[StoredVersion], Cursors]:
    of_job = select(job_versions).filter_by(job_id=job_id)
    rows, cursors = fetch_page(tx, of_job, query, job_versions.c.version, descending=True)
    return [StoredVersion(**fields_of(row)) for row in rows], cursors


def names_of_deleted_jobs(tx: Transaction) -> list[tuple[str, str]]:
    """Return the id of each deleted job with each name that it has had."""
    deleted = select(job_versions.c.job_id).except_(select(jobs.c.id))
    query = select(*job_versions.c["job_id", "name"]).where(job_versions.c.job_id.in_(deleted))
    return [(job_id, name) for job_id, name in tx.execute(query.distinct())]


def last_numbers(tx: Transaction, job_ids: Collection[str]) -> dict[str, int]:
    newest = select(job_versions.c.job_id, func.max(job_versions.c.version)).group_by("job_id")
    return tx.pairs(newest.where(among(job_versions.c.job_id, job_ids)))


def id_of_former_job(tx: Transaction, scope: Scope, id_or_name: str) -> str | None:
    """Find the job that last had this id or name, although it may be deleted or renamed now."""
    named = (job_versions.c.job_id == id_or_name) | (job_versions.c.name == id_or_name)
    named &= in_scope(scope, job_versions.c.job_id)
    query = select(job_versions.c.job_id).where(named).order_by(job_versions.c.updated_at.desc())
    return tx.execute(query.limit(1)).scalar()


def definition_of(tx: Transaction, job_id: str, number: int) -> JobDefinition | Unreadable:
    query = select(job_versions.c.definition).filter_by(job_id=job_id, version=number)
    return read_definition(tx.execute(query).scalar())


def read_definition(text: str | None) -> JobDefinition | Unreadable:
    """`text` is None if the version's row is gone."""
    try:
        return JobDefinition.model_validate_json(text or "", context=STORED)
    except ValidationError as error:
        return Unreadable.of("definition", error, text or "")


def read_script(text: str | None, step: str | None) -> JobDefinition | Unreadable:
    """Return the definition by which an attempt runs: its job's, or that of its step."""
    return as_script(read_definition(text), step)


def as_script(job: JobDefinition | Unreadable, step: str | None) -> JobDefinition | Unreadable:
    if isinstance(job, Unreadable):
        return job
    return job.for_step(step) or Unreadable(reasons.unreadable_run("step"))


def fields_of(
    row: Row[*tuple[Any, ...]], if_lost: Callable[[], Mapping[str, Any]] = dict
) -> dict[str, Any]:
    """Return the fields of a StoredVersion, from a row that has this table's columns.

    `if_lost` gives what other columns know of a definition of which nothing can be read.
    """
    definition, unreadable = read_definition(row.definition), None
    if isinstance(definition, Unreadable):
        unreadable = definition
        part = readable_part(unreadable.text or "", name=row.name, otherwise=if_lost())
        definition = part.model_copy(update={"enabled": not row.paused_at})
    pause = None
    if row.paused_at:
        pause = Pause(row.paused_by or "", row.paused_at, row.pause_reason, row.paused_until)
    return {
        "id": row.job_id,
        "version": row.version,
        "definition": definition,
        "unreadable": unreadable,
        "anchor": row.anchor,
        "pause": pause,
        "updated_by": row.updated_by,
        "updated_at": row.updated_at,
    }


def _to_row(job: StoredVersion) -> _Row:
    definition = _DEFINITION.dump_json(job.definition, exclude_defaults=True).decode()
    if job.unreadable and job.unreadable.text is not None:
        definition = with_enabled(job.unreadable.text, job.definition.enabled)
    pause = job.pause
    return _Row(
        job_id=job.id,
        version=job.version,
        name=job.name,
        definition=definition,
        anchor=job.anchor,
        updated_by=job.updated_by,
        updated_at=job.updated_at,
        paused_by=pause.by if pause else None,
        paused_at=pause.at if pause else None,
        pause_reason=pause.reason if pause else None,
        paused_until=pause.until if pause else None,
    )
