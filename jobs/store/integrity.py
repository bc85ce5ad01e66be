"""Asks whether the database is whole, and whether it can be written."""

import os
from pathlib import Path

from sqlalchemy import text

from jobs.messages import Message, message
from jobs.store.database import Database
from jobs.store.transaction import Transaction


def find_damage(tx: Transaction) -> str | None:
    """Only SQLite is asked, since a PostgreSQL server looks after its own files."""
    if tx.on_postgres:
        return None
    verdict: str = tx.execute(text("PRAGMA quick_check(1)")).scalar_one()
    return None if verdict == "ok" else " ".join(verdict.split())


def find_read_only(database: Database) -> Message | None:
    """Say why no change could be stored, without trying one.

    Call this before anything reads an SQLite file, since even a reader needs to write beside it.
    """
    if database.file:
        return _find_unwritable_path(database.file)
    with database.read() as tx:
        query = text("SELECT pg_is_in_recovery(), current_setting('transaction_read_only')")
        is_standby, read_only = tx.execute(query).one()
    if is_standby:
        return message(
            "database_is_standby",
            "{database} is a standby, which is read-only. Name the primary in the database URL.",
            database=str(database),
        )
    if read_only == "on":
        return message(
            "database_read_only",
            "{database} is read-only. Turn default_transaction_read_only off, or name the primary "
            "in the database URL.",
            database=str(database),
        )
    return None


def _find_unwritable_path(file: Path) -> Message | None:
    file = file.resolve()
    for suffix in ("", "-wal", "-shm"):
        needed = Path(f"{file}{suffix}")
        # SQLite creates a missing file, for which it must write to the folder.
        path = needed if os.access(needed, os.F_OK) else file.parent
        if os.access(path, os.F_OK) and not os.access(path, os.W_OK):
            return message(
                "database_not_writable",
                "The database is read-only, because this user cannot write to {path}. Check its "
                "owner, its mode and how its disk is mounted.",
                path=str(path),
            )
    return None
