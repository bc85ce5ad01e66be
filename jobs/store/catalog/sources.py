"""Which job file or folder each team, calendar, channel and secret comes from."""

from sqlalchemy import select, update

from jobs.model.resources import Section
from jobs.store.db.schema import calendars, channels, secrets, teams
from jobs.store.db.transaction import Transaction

_TABLES = {"teams": teams, "calendars": calendars, "channels": channels, "secrets": secrets}


def by_name(tx: Transaction, section: Section) -> dict[str, str | None]:
    return tx.pairs(select(*_TABLES[section].c["name", "source"]))


def put(tx: Transaction, section: Section, name: str, source: str | None) -> None:
    tx.execute(update(_TABLES[section]).filter_by(name=name).values(source=source))
