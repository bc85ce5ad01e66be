"""Brings a database to this release's schema."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from jobs.errors import SetupError
from jobs.messages import message
from jobs.resources import resource_folder
from jobs.store.database import Database
from jobs.store.transaction import Transaction

# Not Alembic's default, which another application in the same database may be using.
VERSION_TABLE = "jobclock_schema"


def migrate(database: Database) -> None:
    """All or nothing, and safe when several nodes start at once."""
    with database.write() as tx:
        tx.lock("schema")
        if needs_migration(tx):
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
