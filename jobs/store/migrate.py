"""Brings a database to this release's schema."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import event, exc, text

from jobs.errors import SetupError
from jobs.messages import message
from jobs.resources import resource_folder
from jobs.store.database import Database, unavailable
from jobs.store.transaction import Transaction

# Not Alembic's default, which another application in the same database may be using.
VERSION_TABLE = "jobclock_schema"
_NO_FOREIGN_KEYS = "PRAGMA foreign_keys = OFF"


def migrate(database: Database) -> None:
    """All or nothing, and safe when several nodes start at once."""
    with _changing_tables(database) as tx:
        tx.lock("schema")
        if needs_migration(tx):
            _require_unicode(tx)
            command.upgrade(alembic_config(tx), "head")


def needs_migration(tx: Transaction) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(tx))
    context = MigrationContext.configure(tx.connection, opts={"version_table": VERSION_TABLE})
    current = context.get_current_revision()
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


def alembic_config(tx: Transaction) -> Config:
    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(resource_folder("migrations")).replace("%", "%%"))
    return config


@contextmanager
def _changing_tables(database: Database) -> Iterator[Transaction]:
    with closing(database.reserved()) as own:
        if own.file:
            # To alter a table, Alembic copies and drops it, which would delete its rows' children.
            event.listen(own.engine, "connect", lambda new, _: new.execute(_NO_FOREIGN_KEYS))
        try:
            with own.write() as tx:
                yield tx
        except exc.ProgrammingError as error:  # Such as another application's table in the way.
            raise unavailable(str(error.orig).partition("\n")[0]) from error


def _require_unicode(tx: Transaction) -> None:
    """Otherwise a name in another script could not be stored."""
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
