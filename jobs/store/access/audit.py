"""Who did what. Entries are written in the transaction of the change that they describe."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from jobs.model.access import Actor, ActorKind, AuditEntry
from jobs.model.base import Page
from jobs.model.job import SERVICE
from jobs.model.queries import AuditQuery
from jobs.store.access.audit_filters import conditions_of
from jobs.store.db.batch import Inserter, is_one_of
from jobs.store.db.paging import fetch_page
from jobs.store.db.schema import audit
from jobs.store.db.transaction import Transaction


class _Row(NamedTuple):
    at: datetime
    actor: str
    actor_kind: ActorKind | None
    action: str
    subject: str
    details: Mapping[str, Any] | None


_insert = Inserter(_Row, audit)


def note(tx: Transaction, actor: Actor | str, action: str, subject: str, **details: Any) -> None:
    note_all(tx, actor, [(action, subject, details)])


def note_all(
    tx: Transaction, actor: Actor | str, entries: Iterable[tuple[str, str, Mapping[str, Any]]]
) -> None:
    """The service has no role, and so gives only its name."""
    if isinstance(actor, Actor):
        name, kind = actor.name, actor.kind
    else:
        name, kind = actor, ActorKind.SERVICE if actor == SERVICE else None
    _insert(
        tx,
        (
            _Row(tx.now, name, kind, action, subject, more or None)
            for action, subject, more in entries
        ),
    )


def page(tx: Transaction, query: AuditQuery) -> Page[AuditEntry]:
    matching = select(audit).where(*conditions_of(tx, query))
    rows, cursors = fetch_page(tx, matching, query, audit.c.id, descending=True)
    return Page(items=[_from_row(row) for row in rows], **cursors._asdict())


def about(tx: Transaction, subjects: Collection[str], actions: Collection[str]) -> list[AuditEntry]:
    """Return the entries with these subjects and actions, oldest first."""
    query = select(audit).where(is_one_of(audit.c.subject, subjects), audit.c.action.in_(actions))
    return [_from_row(row) for row in tx.execute(query.order_by(audit.c.id))] if subjects else []


def _from_row(row: Row[*tuple[Any, ...]]) -> AuditEntry:
    return AuditEntry(**{**row._mapping, "details": row.details or {}})
