"""The conditions by which the audit list is searched and filtered."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, func, or_, select

from jobs.model.access import caseless
from jobs.model.fields import normal_name
from jobs.model.queries import AuditQuery
from jobs.store.db.batch import among, is_one_of
from jobs.store.db.schema import audit, job_versions
from jobs.store.db.transaction import Transaction

_is_about_a_job = or_(
    *(audit.c.action.startswith(each) for each in ("job.", "run.", "backfill.", "hook."))
)
_RENAMED_JOBS = (
    select(job_versions.c.job_id)
    .group_by(job_versions.c.job_id)
    .having(func.min(job_versions.c.name) != func.max(job_versions.c.name))
)
_THEIR_VERSIONS = (
    select(*job_versions.c["job_id", "name", "updated_at"])
    .where(among(job_versions.c.job_id, _RENAMED_JOBS))
    .order_by(*job_versions.c["job_id", "version"])
)


class _Span(NamedTuple):
    """The time in which a job had one name. Before and after it, the name may be another job's."""

    start: datetime
    end: datetime | None

    def covers(self, time: datetime) -> bool:
        return self.start <= time <= (self.end or time)


def conditions_of(tx: Transaction, query: AuditQuery) -> list[ColumnElement[bool]]:
    conditions = []
    if query.actor:
        conditions.append(audit.c.actor == query.actor)
    if query.action:
        conditions.append(audit.c.action == query.action)
    if query.since:
        conditions.append(audit.c.at >= query.since)
    if query.until:
        conditions.append(audit.c.at < query.until)
    if query.subject:
        subject = normal_name(query.subject)
        conditions.append(
            audit.c.subject.in_({subject, query.subject})
            | _under_other_names(tx, lambda name: name == subject)
        )
    if text := caseless((query.q or "").strip()):

        def matches(name: str) -> bool:
            return text in caseless(name)

        conditions.append(
            _matching(tx, audit.c.subject, matches)
            | _matching(tx, audit.c.actor, matches)
            | _under_other_names(tx, matches)
        )
    return conditions


def _matching(
    tx: Transaction, column: Column[str], matches: Callable[[str], bool]
) -> ColumnElement[bool]:
    """Compare in Python, since SQLite knows the letter case of ASCII only."""
    names = tx.execute(select(column).distinct()).scalars().all()
    return is_one_of(column, [name for name in names if matches(name)])


def _under_other_names(tx: Transaction, matches: Callable[[str], bool]) -> ColumnElement[bool]:
    """Find the entries from the times at which a job with a matching name had another one."""
    spans = defaultdict(list)
    for _, versions in groupby(tx.execute(_THEIR_VERSIONS).all(), attrgetter("job_id")):
        renames = [next(same) for _, same in groupby(versions, attrgetter("name"))]
        if any(matches(version.name) for version in renames):
            for version, following in zip_longest(renames, renames[1:]):
                if not matches(version.name):
                    end = following.updated_at if following else None
                    spans[version.name].append(_Span(version.updated_at, end))
    named = is_one_of(audit.c.subject, spans)
    query = select(*audit.c["id", "subject", "at"]).where(named, _is_about_a_job)
    entries = tx.execute(query).all() if spans else []
    ids = [id_ for id_, name, at in entries if any(span.covers(at) for span in spans[name])]
    return is_one_of(audit.c.id, ids)
