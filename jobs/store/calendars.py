"""Blackout calendars."""

from collections.abc import Collection

from sqlalchemy import delete, select

from jobs.model.calendars import Calendar
from jobs.store.batch import among
from jobs.store.schema import calendars
from jobs.store.transaction import Transaction


def by_name(tx: Transaction, names: Collection[str] | None = None) -> dict[str, Calendar]:
    """Those of them that exist, or all."""
    query = select(calendars).order_by(calendars.c.name)
    if names is not None:
        if not names:
            return {}
        query = query.where(among(calendars.c.name, names))
    return {row.name: Calendar(**row.entries, **row._mapping) for row in tx.execute(query)}


def put(tx: Transaction, calendar: Calendar) -> None:
    history = calendar.model_dump(include={"name", "updated_by", "updated_at"})
    tx.put(calendars, **history, entries=calendar.to_data())


def remove(tx: Transaction, name: str) -> bool:
    return tx.execute(delete(calendars).where(calendars.c.name == name)).rowcount > 0
