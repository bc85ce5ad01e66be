"""Asks whether the database is whole, can be written, and understands our statements."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import text

from jobs.messages import Message, message
from jobs.store.db.database import Database
from jobs.store.db.transaction import Transaction

_OLDEST_SQLITE = (3, 35)  # It brought RETURNING.


def find_damage(tx: Transaction) -> str | None:
    """Only SQLite is asked, since a PostgreSQL server looks after its own files."""
    if tx.on_postgres:
        return None
    verdict: str = tx.execute(text("PRAGMA quick_check(1)")).scalar_one()
    return None if verdict == "ok" else " ".join(verdict.split())


def find_old_sqlite(database: Database) -> Message | None:
    """Only a service needs this much, so an older SQLite can still hold a backup of PostgreSQL."""
    if not database.file or (sqlite3.sqlite_version_info >= _OLDEST_SQLITE and _sqlite_has_json()):
        return None
    return message(
        "sqlite_too_old",
        "jobclock needs SQLite {needed} or later with its JSON functions, and this Python has "
        "{version}. Use a Python with a newer SQLite, or use PostgreSQL.",
        needed=".".join(map(str, _OLDEST_SQLITE)),
        version=sqlite3.sqlite_version,
    )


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


def _sqlite_has_json() -> bool:
    """Before 3.38, a build had these functions only if it asked for them."""
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            return False
    return True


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
