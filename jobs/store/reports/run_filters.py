"""The conditions by which runs are searched and filtered."""

from datetime import datetime
from typing import Any

from sqlalchemy import Column, ColumnElement, Select, func, literal_column, select

from jobs.model.access import Scope
from jobs.model.queries import JobQuery, RunQuery
from jobs.store.catalog import job_filters, versions
from jobs.store.catalog.search_text import words_of
from jobs.store.db.batch import among
from jobs.store.db.schema import attempt_is_claimed, attempts, jobs, runs
from jobs.store.db.scopes import job_ids_in
from jobs.store.db.transaction import Transaction

_FEW = 10_000
"""This many runs can be fetched and sorted in a few milliseconds."""
_SHORT_SPAN = 350_000
"""The first and the last id can be found among this many runs in under a tenth of a second."""


def conditions_of(
    tx: Transaction, scope: Scope, query: RunQuery, job_id: str | None
) -> list[ColumnElement[bool]]:
    """Return the conditions in a form that makes the database begin with the narrowest.

    Neither database knows which that is, and a wrong guess reads every run. `job_id` must be in
    the scope.
    """
    found = _jobs_found_by(tx, scope, query.q) if query.q else None
    if found == []:  # The text may be the key of a call.
        of_call = select(runs.c.id).where(runs.c.call_key == query.q).correlate(None)
        return [
            among(runs.c.id, of_call),
            *conditions_of(tx, scope, query.model_copy(update={"q": None}), job_id),
        ]
    if job_id:
        found = [job_id] if found is None or job_id in found else []
    elif found is None and not scope.is_everything:
        found = sorted(job_ids_in(tx, scope))

    def of_job(column: Any) -> list[ColumnElement[bool]]:
        if found is None:
            return []
        return [column == found[0] if len(found) == 1 else among(column, found)]

    def of_status(column: ColumnElement[Any]) -> list[ColumnElement[bool]]:
        return [column.in_(query.status)] if query.status else []

    def of_time(column: ColumnElement[datetime]) -> list[ColumnElement[bool]]:
        since = [column >= query.since] if query.since else []
        return since + ([column < query.until] if query.until else [])

    job, status, time = of_job(runs.c.job_id), of_status(runs.c.status), of_time(runs.c.due_at)
    is_of_several = query.q or (job and not job_id)
    if not (is_of_several or query.node or time or (job and status)):
        return job + status
    job_by_row = of_job(runs.c.job_id + "")  # No index fits an expression.
    time_by_row = of_time(_unindexed(tx, runs.c.due_at))
    all_by_row = job_by_row + of_status(_unindexed(tx, runs.c.status)) + time_by_row

    if query.node:
        claimed = select(attempts.c.run_id).where(
            attempt_is_claimed, attempts.c.claim == query.node
        )
        return [among(runs.c.id, claimed), *all_by_row]
    for conditions, indexed in ((job, runs.c.job_id), (status, runs.c.status)):
        ids = select(runs.c.id).where(*conditions).order_by(indexed).correlate(None)
        if conditions and _id_range(tx, ids, _FEW):
            return [among(runs.c.id, ids), *all_by_row]
    if not time:
        return (job if job_id else job_by_row) + status
    # Ids rise with due times but for reruns and the like, so a span of time is a range of ids.
    ids = select(runs.c.id).where(*time).order_by(runs.c.due_at)
    span = _id_range(tx, ids, _SHORT_SPAN if query.until else _FEW)
    in_span = [runs.c.id.between(*span)] if span else []
    return in_span + time_by_row + status + (job if job_id else job_by_row)


def _id_range(tx: Transaction, ids: Select[Any], most: int) -> tuple[int, int] | None:
    """Return the lowest and the highest id, unless there are too many to look at."""
    id_ = ids.limit(most).subquery().c.id
    count, first, last = tx.execute(select(func.count(), func.min(id_), func.max(id_))).one()
    return (first or 0, last or 0) if count < most else None


def _unindexed(tx: Transaction, column: Column[Any]) -> ColumnElement[Any]:
    """A leading plus keeps SQLite from using the column's index."""
    return column if tx.on_postgres else literal_column(f"+runs.{column.name}", column.type)


def _jobs_found_by(tx: Transaction, scope: Scope, text: str) -> list[str]:
    existing = select(jobs.c.id).where(*job_filters.conditions_of(scope, JobQuery(q=text)))
    words = words_of(text)
    deleted = {
        job_id
        for job_id, name in versions.names_of_deleted_jobs(tx)
        if all(word in name.casefold() for word in words)
    }
    if not scope.is_everything:
        deleted &= job_ids_in(tx, scope)
    return [*tx.execute(existing).scalars(), *deleted]
