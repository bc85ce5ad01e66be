"""Who did what. Entries are written in the transaction of the change that they describe."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import select

from jobs.model.access import AuditEntry
from jobs.model.base import Page
from jobs.model.queries import AuditQuery
from jobs.store.db.batch import Inserter
from jobs.store.db.paging import fetch_page
from jobs.store.db.schema import audit
from jobs.store.db.transaction import Transaction

_insert = Inserter(*audit.c["at", "actor", "action", "subject", "details"])


def note(tx: Transaction, actor: str, action: str, subject: str, **details: Any) -> None:
    note_all(tx, actor, [(action, subject, details)])


def note_all(
    tx: Transaction, actor: str, entries: Iterable[tuple[str, str, Mapping[str, Any]]]
) -> None:
    _insert(
        tx, ((tx.now, actor, action, subject, more or None) for action, subject, more in entries)
    )


def page(tx: Transaction, query: AuditQuery) -> Page[AuditEntry]:
    filters = query.model_dump(include={"actor", "action", "subject"}, exclude_none=True)
    rows, cursor = fetch_page(
        tx, select(audit).filter_by(**filters), query, audit.c.id, descending=True
    )
    entries = [AuditEntry(**{**row._mapping, "details": row.details or {}}) for row in rows]
    return Page(items=entries, next_cursor=cursor)
