"""Brings a database to this release's schema.

Alembic is imported only for a database in another format, which saves most services 8 MB.
"""

import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from sqlalchemy import column, event, exc, inspect, select, table, text

from jobs.errors import SetupError, UnavailableError
from jobs.log import log
from jobs.messages import message
from jobs.resources import resource_folder
from jobs.store.db.database import Database, unavailable
from jobs.store.db.transaction import Transaction

if TYPE_CHECKING:
    from alembic.config import Config

# Another application in the same database may be using Alembic's default name.
VERSION_TABLE = "jobclock_schema"
_NO_FOREIGN_KEYS = "PRAGMA foreign_keys = OFF"
# Running nodes queue behind a migration that waits for a table. This is half of PostgreSQL's
# default `deadlock_timeout`, so that in a deadlock it is normally the migration that gives way.
_LOCK_TIMEOUT = "500ms"
_PAUSE_SECONDS = (0.5, 1.5)
_REMINDER_SECONDS = 30
_LOCK_TIMED_OUT, _DEADLOCK = "55P03", "40P01"
# The start of another role's transaction may be hidden from us.
_LONG_LOCK_HOLDERS = text(
    """
    SELECT DISTINCT pid, application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE granted AND database = datid AND datname = current_database() AND pid <> pg_backend_pid()
      AND coalesce(xact_start < now() - CAST(:timeout AS interval), true)
    ORDER BY pid
    """
)


def migrate(database: Database) -> None:
    """Run the missing migrations, all or nothing. Several nodes may try this at once."""
    remind_at = 0.0
    while blocked := _try_to_migrate(database):
        if time.monotonic() >= remind_at:
            remind_at = time.monotonic() + _REMINDER_SECONDS
            _log_wait(database, blocked)
        time.sleep(random.uniform(*_PAUSE_SECONDS))


def stored_format(tx: Transaction) -> str | None:
    """Return the last migration that the database has had. A new database has had none."""
    if not inspect(tx.connection).has_table(VERSION_TABLE):
        return None
    return tx.execute(select(column("version_num")).select_from(table(VERSION_TABLE))).scalar()


def needs_migration(tx: Transaction) -> bool:
    current = stored_format(tx)
    if current == _own_format():
        return False
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory.from_config(alembic_config(tx))
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise SetupError(
            message(
                "database_too_new",
                "A newer release of jobclock wrote this database (format {revision}), so it was "
                "left untouched. Upgrade jobclock.",
                revision=current,
            )
        )
    return current != scripts.get_current_head()


def alembic_config(tx: Transaction) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
    return config


def _own_format() -> str:
    """A migration's file is named for its revision, and later revisions sort later."""
    newest = max(resource_folder("migrations").glob("versions/*.py"))
    return newest.stem.partition("_")[0]


def _try_to_migrate(database: Database) -> str | None:
    """Return the statement that did not get its lock, in which case nothing has changed."""
    try:
        with _changing_tables(database) as tx:
            if tx.on_postgres:
                tx.execute(text(f"SET LOCAL lock_timeout = '{_LOCK_TIMEOUT}'"))
            tx.lock("schema")
            before = stored_format(tx)
            if needs_migration(tx):
                from alembic import command

                _require_unicode(tx)
                command.upgrade(alembic_config(tx), "head")
            after = stored_format(tx)
    except UnavailableError as error:
        cause = error.__cause__
        if not isinstance(cause, exc.DBAPIError):
            raise
        if getattr(cause.orig, "sqlstate", None) not in (_LOCK_TIMED_OUT, _DEADLOCK):
            raise
        return " ".join((cause.statement or "COMMIT").split())
    if before and before != after:
        log.info("database.migrated", before=before, after=after)
    return None


def _log_wait(database: Database, statement: str) -> None:
    with database.read() as tx:
        holders = tx.execute(_LONG_LOCK_HOLDERS, {"timeout": _LOCK_TIMEOUT}).all()
    log.warning(
        "migration.waiting",
        statement=statement,
        sessions=", ".join(f"{pid} {program}".strip() for pid, program in holders) or None,
        detail=message(
            "migration_waiting",
            "The migration needs a lock that another session holds. It keeps trying.",
        ),
    )


@contextmanager
def _changing_tables(database: Database) -> Iterator[Transaction]:
    with closing(database.with_own_connection()) as own:
        if own.file:
            # To alter a table, Alembic copies and drops it, which would delete its rows' children.
            event.listen(own.engine, "connect", lambda new, _: new.execute(_NO_FOREIGN_KEYS))
        try:
            with own.write() as tx:
                yield tx
        except exc.ProgrammingError as error:  # Another application's table may be in the way.
            raise unavailable(str(error.orig).partition("\n")[0]) from error


def _require_unicode(tx: Transaction) -> None:
    """A database in another encoding could not store a name in every language."""
    if not tx.on_postgres:
        return
    encoding = tx.execute(text("SHOW server_encoding")).scalar_one()
    if encoding != "UTF8":
        raise SetupError(
            message(
                "database_not_unicode",
                "The database has the encoding {encoding}. Create it with the encoding UTF8.",
                encoding=encoding,
            )
        )
