"""Who did what. Entries are written in the transaction of the change that they describe."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from jobs.model.access import AuditEntry
from jobs.model.base import Page
from jobs.model.queries import AuditQuery
from jobs.store.db.batch import Inserter
from jobs.store.db.paging import fetch_page
from jobs.store.db.schema import audit
from jobs.store.db.transaction import Transaction


class _Row(NamedTuple):
    at: datetime
    actor: str
    action: str
    subject: str
    details: Mapping[str, Any] | None


_insert = Inserter(_Row, audit)


def note(tx: Transaction, actor: str, action: str, subject: str, **details: Any) -> None:
    note_all(tx, actor, [(action, subject, details)])


def note_all(
    tx: Transaction, actor: str, entries: Iterable[tuple[str, str, Mapping[str, Any]]]
) -> None:
    _insert(
        tx,
        (
            _Row(at=tx.now, actor=actor, action=action, subject=subject, details=more or None)
            for action, subject, more in entries
        ),
    )


def page(tx: Transaction, query: AuditQuery) -> Page[AuditEntry]:
    filters = query.model_dump(include={"actor", "action", "subject"}, exclude_none=True)
    rows, cursors = fetch_page(
        tx, select(audit).filter_by(**filters), query, audit.c.id, descending=True
    )
    entries = [AuditEntry(**{**row._mapping, "details": row.details or {}}) for row in rows]
    return Page(items=entries, **cursors._asdict())
