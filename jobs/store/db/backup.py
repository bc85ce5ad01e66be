"""Backups. Whatever the database, a backup is one SQLite file."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL

from jobs.errors import ConflictError, SetupError
from jobs.messages import message
from jobs.store.db import copying
from jobs.store.db.database import Database
from jobs.store.db.migrate import migrate, needs_migration, stored_format


def back_up(database: Database, file: Path) -> None:
    """Write a backup without blocking any service. The file gets its name once it is whole."""
    copying.require_ours(database)
    with _errors_explained(file):
        if file.exists():
            raise ConflictError(
                message("backup_exists", "The file {path} exists already.", path=str(file))
            )
        with _draft(file.parent) as draft:
            if database.file:
                _snapshot(database.file, draft)
            else:
                with closing(_open(draft)) as copy:
                    copying.fill(copy, database)
                with closing(sqlite3.connect(draft)) as connection:
                    # A file in WAL mode cannot be read from a read-only disk.
                    connection.execute("PRAGMA journal_mode = DELETE")
            _sync(draft)
            draft.rename(file)
            _sync(file.parent)


def back_up_before_migration(database: Database) -> Path | None:
    """Copy an SQLite file of an older format beside itself. The caller holds `sole_service`.

    A copy from an earlier try is replaced, since the older release may have served in between.
    """
    if not database.file:
        return None
    with database.read() as tx:
        old_format = stored_format(tx)
        if not old_format or not needs_migration(tx):
            return None
    file = Path(f"{database.file.resolve()}.format-{old_format}.backup")
    # The name is fixed, so that the next try clears away what a killed one has left.
    draft = Path(f"{file}.partial")
    try:
        _remove_draft(draft)
        draft.touch(mode=0o600, exist_ok=False)
        _snapshot(database.file, draft)
        _sync(draft)
        draft.replace(file)
        _sync(file.parent)
    except (OSError, sqlite3.Error) as error:
        with suppress(OSError):
            _remove_draft(draft)
        raise SetupError(
            message(
                "no_backup_before_migration",
                "The database was not migrated, because its backup {path} cannot be written: "
                "{cause}",
                path=str(file),
                cause=_cause_of(error),
            )
        ) from error
    return file


def restore(database: Database, file: Path) -> None:
    """Fill an empty database. The backup of an older release is migrated in a temporary copy."""
    if not file.is_file():
        raise copying.not_ours(str(file))
    with _errors_explained(file), _draft(None) as draft:
        _snapshot(file, draft)
        with closing(_open(draft)) as copy:
            try:
                copying.require_ours(copy)
            except SetupError:
                raise copying.not_ours(str(file)) from None
            migrate(copy)
            copying.fill(database, copy)


def _snapshot(file: Path, into: Path) -> None:
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        connection.execute("SELECT 1 FROM sqlite_master")  # VACUUM would blame its target.
        connection.execute("VACUUM INTO ?", [str(into.absolute())])


def _remove_draft(draft: Path) -> None:
    for path in (Path(f"{draft}-journal"), draft):
        path.unlink(missing_ok=True)


def _cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _open(file: Path) -> Database:
    return Database(URL.create("sqlite", database=str(file)).render_as_string())


@contextmanager
def _draft(parent: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".jobclock-", dir=parent) as folder:
        draft = Path(folder, "draft.db")
        draft.touch(mode=0o600)
        yield draft


@contextmanager
def _errors_explained(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise SetupError(
            message(
                "unusable_backup",
                "The backup file {path} cannot be used: {cause}",
                path=str(file),
                cause=_cause_of(error),
            )
        ) from error
