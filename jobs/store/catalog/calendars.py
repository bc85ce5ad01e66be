"""Blackout calendars."""

from collections.abc import Collection
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Row, delete, select

from jobs.errors import BadValueError
from jobs.model import refusals
from jobs.model.base import Notice
from jobs.model.calendars import Blackouts, Calendar
from jobs.model.versioning import version_of
from jobs.rules import reasons
from jobs.rules.blackouts import UnreadableCalendar
from jobs.rules.unreadable import NOT_JSON, first_problem, readable_entries
from jobs.store.db.batch import among
from jobs.store.db.schema import calendars
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import UNREADABLE_JSON


def by_name(tx: Transaction, names: Collection[str] | None = None) -> dict[str, Calendar]:
    """Return those of the named calendars that exist, or all calendars."""
    query = select(calendars).order_by(calendars.c.name)
    if names is not None:
        if not names:
            return {}
        query = query.where(among(calendars.c.name, names))
    return {row.name: _from_row(row) for row in tx.execute(query)}


def put(tx: Transaction, name: str, entries: Blackouts, *, by: str) -> None:
    tx.put(calendars, name=name, entries=entries.to_data(), updated_by=by, updated_at=tx.now)


def remove(tx: Transaction, name: str) -> bool:
    return tx.execute(delete(calendars).where(calendars.c.name == name)).rowcount > 0


def _from_row(row: Row[*tuple[Any, ...]]) -> Calendar:
    history = {"name": row.name, "updated_by": row.updated_by, "updated_at": row.updated_at}
    history["source"] = row.source
    history["version"] = version_of(None if row.entries is UNREADABLE_JSON else row.entries)
    problem, left = ("entries", NOT_JSON), Blackouts()
    if row.entries is not UNREADABLE_JSON:
        try:
            # Blackouts, unlike Calendar, refuses the entries of a later release.
            calendar = Calendar(**dict(Blackouts.model_validate(row.entries)), **history)
            calendar.closes(
                row.updated_at.date()
            )  # This node's libraries may not know its sources.
            return calendar
        except (BadValueError, NotImplementedError) as error:
            problem = "entries", getattr(error, "message", refusals.INVALID_VALUE)
            left = readable_entries(row.entries)
        except ValidationError as error:
            problem, left = first_problem("entries", error), readable_entries(row.entries)
    cause = reasons.unreadable_calendar(row.name, *problem)
    return UnreadableCalendar(**dict(left), **history, cause=cause, unreadable=Notice.of(cause))
