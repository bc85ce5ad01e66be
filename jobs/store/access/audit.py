"""Who did what. Entries are written in the transaction of the change that they describe."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from jobs.model.access import Actor, ActorKind, AuditEntry, Scope
from jobs.model.base import Page
from jobs.model.job import SERVICE
from jobs.model.queries import AuditQuery
from jobs.model.run import Run
from jobs.rules.stored_job import StoredJob
from jobs.store.access.audit_filters import conditions_of
from jobs.store.db.batch import Inserter, is_one_of
from jobs.store.db.paging import fetch_page
from jobs.store.db.schema import audit
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction


class Subject(NamedTuple):
    """What an entry is about. One that is given as a plain name is seen by no team."""

    name: str
    job_id: str | None = None
    team: str | None = None


def of_job(job: StoredJob) -> Subject:
    return Subject(job.name, job.id)


def of_run(run: Run) -> Subject:
    return Subject(run.job, run.job_id)


class _Row(NamedTuple):
    at: datetime
    actor: str
    actor_kind: ActorKind | None
    action: str
    subject: str
    job_id: str | None
    team: str | None
    details: Mapping[str, Any] | None


_insert = Inserter(_Row, audit)


def note(
    tx: Transaction, actor: Actor | str, action: str, subject: Subject | str, **details: Any
) -> None:
    note_all(tx, actor, [(action, subject, details)])


def note_all(
    tx: Transaction,
    actor: Actor | str,
    entries: Iterable[tuple[str, Subject | str, Mapping[str, Any]]],
) -> None:
    """The service has no role, and so gives only its name."""
    if isinstance(actor, Actor):
        name, kind = actor.name, actor.kind
    else:
        name, kind = actor, ActorKind.SERVICE if actor == SERVICE else None
    _insert(
        tx,
        (
            _Row(tx.now, name, kind, action, *_as_subject(subject), more or None)
            for action, subject, more in entries
        ),
    )


def page(tx: Transaction, scope: Scope, query: AuditQuery) -> Page[AuditEntry]:
    is_visible = in_scope(scope, audit.c.job_id) | audit.c.team.in_(sorted(scope.teams))
    matching = select(audit).where(is_visible, *conditions_of(tx, query))
    rows, cursors = fetch_page(tx, matching, query, audit.c.id, descending=True)
    return Page(items=[_from_row(row) for row in rows], **cursors._asdict())


def about(tx: Transaction, subjects: Collection[str], actions: Collection[str]) -> list[AuditEntry]:
    """Return the entries with these subjects and actions, oldest first."""
    query = select(audit).where(is_one_of(audit.c.subject, subjects), audit.c.action.in_(actions))
    return [_from_row(row) for row in tx.execute(query.order_by(audit.c.id))] if subjects else []


def _as_subject(subject: Subject | str) -> Subject:
    return Subject(subject) if isinstance(subject, str) else subject


def _from_row(row: Row[*tuple[Any, ...]]) -> AuditEntry:
    return AuditEntry(**{**row._mapping, "details": row.details or {}})
