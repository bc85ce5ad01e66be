from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from jobs.errors import SetupError
from jobs.store.database import Database
from jobs.store.migrate import VERSION_TABLE, migrate
from jobs.store.schema import metadata
from tests.support.marks import on_sqlite


def index_conditions(connection):
    """Alembic does not compare the conditions of partial indexes."""
    option = f"{connection.dialect.name}_where"
    return {
        index["name"]: str(index.get("dialect_options", {}).get(option))
        for table in metadata.tables
        for index in inspect(connection).get_indexes(table)
    }


def test_migrations_build_the_declared_schema(world):
    with world.database.write() as tx:
        context = MigrationContext.configure(tx.connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        migrated = index_conditions(tx.connection)
        metadata.drop_all(tx.connection)
        metadata.create_all(tx.connection)
        assert index_conditions(tx.connection) == migrated


def test_nodes_may_migrate_at_the_same_time(database_url):
    with closing(Database(database_url)) as database, ThreadPoolExecutor(3) as threads:
        list(threads.map(migrate, [database] * 3))
        with database.read() as tx:
            assert set(inspect(tx.connection).get_table_names()) == {
                *metadata.tables,
                VERSION_TABLE,
            }


def test_a_database_of_a_newer_release_is_refused_untouched(world):
    with world.database.write() as tx:
        tx.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer release"):
        migrate(world.database)
    with world.database.read() as tx:
        assert tx.execute(text(f"SELECT * FROM {VERSION_TABLE}")).all() == [("9999",)]


@on_sqlite
def test_sqlite_syncs_every_commit(world):
    with world.database.write() as tx:
        pragmas = ("journal_mode", "synchronous", "foreign_keys")
        assert [tx.execute(text(f"PRAGMA {name}")).scalar() for name in pragmas] == ["wal", 2, 1]
