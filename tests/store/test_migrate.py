import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from jobs.errors import JobclockError, SetupError
from jobs.resources import resource_folder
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


@pytest.fixture
def next_release(monkeypatch, tmp_path):
    """Adds a migration with these lines."""
    folder = shutil.copytree(resource_folder("migrations"), tmp_path / "migrations")
    head = ScriptDirectory(folder).get_current_head()

    def add(*lines):
        (folder / "versions" / "next.py").write_text(
            f"from alembic import op\nrevision, down_revision = 'next', {head!r}\n"
            "def upgrade():\n" + "".join(f"    {line}\n" for line in lines)
        )
        monkeypatch.setattr("jobs.store.migrate.resource_folder", lambda _: folder)

    return add


def test_migrations_build_the_declared_schema(world):
    with world.database.write() as tx:
        context = MigrationContext.configure(tx.connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        migrated = index_conditions(tx.connection)
        metadata.drop_all(tx.connection)
        metadata.create_all(tx.connection)
        assert index_conditions(tx.connection) == migrated


@on_sqlite
def test_no_migration_lets_the_ids_of_deleted_rows_come_back(world):
    """Alembic forgets AUTOINCREMENT when it rebuilds a table, unless it is in `table_kwargs`."""
    with world.database.read() as tx:
        query = text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")
        assert set(tx.execute(query).scalars()) == {
            name
            for name, table in metadata.tables.items()
            if table.dialect_options["sqlite"]["autoincrement"]
        }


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


@on_sqlite
def test_a_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(world, next_release):
    run = world.start(world.add().id)
    next_release("with op.batch_alter_table('runs', recreate='always'): pass")
    migrate(world.database)
    assert len(world.run(run.id).attempts) == 1


def test_a_migration_that_fails_changes_nothing(world, next_release):
    world.add()
    next_release(
        "op.execute('ALTER TABLE jobs RENAME TO lost')", "op.execute('DROP TABLE no_such_table')"
    )
    with pytest.raises(JobclockError, match="no_such_table"):
        migrate(world.database)
    assert world.job().name == "job"


def test_another_applications_table_of_the_same_name_is_named_and_left_alone(database_url):
    with closing(Database(database_url)) as database:
        with database.write() as tx:
            tx.execute(text("CREATE TABLE users (email TEXT)"))
        with pytest.raises(JobclockError, match=r"users.? already exists"):
            migrate(database)
        with database.read() as tx:
            assert inspect(tx.connection).get_table_names() == ["users"]
