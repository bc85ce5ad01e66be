import shutil
import sqlite3
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text
from structlog.testing import capture_logs

from jobs.errors import JobclockError, SetupError
from jobs.resources import resource_folder
from jobs.store.db.backup import back_up_before_migration
from jobs.store.db.database import Database
from jobs.store.db.migrate import VERSION_TABLE, alembic_config, migrate
from jobs.store.db.schema import metadata
from tests.support.marks import on_postgres, on_sqlite
from tests.support.served import Served
from tests.support.waiting import wait_for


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
        monkeypatch.setattr("jobs.store.db.migrate.resource_folder", lambda _: folder)

    return add


def test_a_database_in_the_current_format_is_opened_without_alembic(world, monkeypatch):
    for name in ("alembic", "alembic.config", "alembic.script"):
        monkeypatch.setitem(sys.modules, name, None)
    migrate(world.store)
    assert world.add().name == "job"


def test_migrations_build_the_declared_schema(world):
    with world.store.write() as tx:
        context = MigrationContext.configure(tx.connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        migrated = index_conditions(tx.connection)
        metadata.drop_all(tx.connection)
        metadata.create_all(tx.connection)
        assert index_conditions(tx.connection) == migrated


@on_sqlite
def test_no_migration_lets_the_ids_of_deleted_rows_come_back(world):
    """Alembic forgets AUTOINCREMENT when it rebuilds a table, unless it is in `table_kwargs`."""
    with world.store.read() as tx:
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
    with world.store.write() as tx:
        tx.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer release"):
        migrate(world.store)
    with world.store.read() as tx:
        assert tx.execute(text(f"SELECT * FROM {VERSION_TABLE}")).all() == [("9999",)]


@on_sqlite
def test_sqlite_syncs_every_commit(world):
    with world.store.write() as tx:
        pragmas = ("journal_mode", "synchronous", "foreign_keys")
        assert [tx.execute(text(f"PRAGMA {name}")).scalar() for name in pragmas] == ["wal", 2, 1]


@on_sqlite
def test_a_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(world, next_release):
    run = world.start(world.add().id)
    next_release("with op.batch_alter_table('runs', recreate='always'): pass")
    migrate(world.store)
    assert len(world.run(run.id).attempts) == 1


def test_only_a_migration_that_changes_the_format_is_logged(world, next_release):
    next_release("pass")
    with capture_logs() as events:
        migrate(world.store)
        migrate(world.store)
    assert [(each["event"], each["after"]) for each in events] == [("database.migrated", "next")]


def test_a_migration_that_fails_changes_nothing(world, next_release):
    world.add()
    next_release(
        "op.execute('ALTER TABLE jobs RENAME TO lost')", "op.execute('DROP TABLE no_such_table')"
    )
    with pytest.raises(JobclockError, match="no_such_table"):
        migrate(world.store)
    assert world.job().name == "job"


def test_another_applications_table_of_the_same_name_is_named_and_left_alone(database_url):
    with closing(Database(database_url)) as database:
        with database.write() as tx:
            tx.execute(text("CREATE TABLE users (email TEXT)"))
        with pytest.raises(JobclockError, match=r"users.? already exists"):
            migrate(database)
        with database.read() as tx:
            assert inspect(tx.connection).get_table_names() == ["users"]


def is_waiting_for_a_lock(connection):
    query = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'runs'::regclass"
    return connection.execute(query).rowcount


@on_postgres
def test_a_migration_that_waits_says_for_whom_and_lets_others_work(world, postgres, next_release):
    next_release("op.execute('ALTER TABLE runs ADD COLUMN added text')")
    with (
        capture_logs() as events,
        ThreadPoolExecutor(1) as thread,
        postgres.connect(world.store.url.database) as report,
    ):
        with report.transaction():
            report.execute("SET application_name = report; SELECT FROM runs")
            migrated = thread.submit(migrate, world.store)
            wait_for(lambda: events and is_waiting_for_a_lock(report))
            world.start(world.add().id)
        migrated.result()
        report.execute("SELECT added FROM runs")
        assert events[0]["statement"] == "ALTER TABLE runs ADD COLUMN added text"
        assert f"{report.info.backend_pid} report" in events[0]["sessions"]


@on_postgres
def test_a_migration_that_loses_a_deadlock_tries_again(world, postgres, next_release):
    next_release(
        "op.execute(\"SET LOCAL lock_timeout = 0; SET LOCAL deadlock_timeout = '10ms'\")",
        "op.execute('LOCK TABLE pools')",
        # It goes on only when the node waits for it, and so is the one that closes the circle.
        "while not op.get_bind().exec_driver_sql("
        '"SELECT FROM pg_locks WHERE NOT granted UNION SELECT FROM pools").rowcount: pass',
        "op.execute('ALTER TABLE runs ADD COLUMN added text')",
    )
    holds_pools = "SELECT FROM pg_locks WHERE relation = 'pools'::regclass"
    with ThreadPoolExecutor(1) as thread, postgres.connect(world.store.url.database) as node:
        with node.transaction():
            node.execute("SET deadlock_timeout = '1h'; SELECT FROM runs")
            migrated = thread.submit(migrate, world.store)
            wait_for(lambda: node.execute(holds_pools).rowcount)
            node.execute("INSERT INTO pools VALUES ('crawls', 1)")
        migrated.result()
        node.execute("SELECT added FROM runs")


def names_of_jobs_in(file):
    with closing(sqlite3.connect(file)) as connection:
        return [name for (name,) in connection.execute("SELECT name FROM jobs ORDER BY name")]


def test_a_new_or_current_database_gets_no_backup(database_url):
    with closing(Database(database_url)) as database:
        assert back_up_before_migration(database) is None
        migrate(database)
        assert back_up_before_migration(database) is None


@on_sqlite
def test_a_second_try_clears_what_a_kill_left_and_backs_up_afresh(world, next_release, tmp_path):
    next_release("pass")
    world.add("first")
    file = back_up_before_migration(world.store)
    for suffix in (".partial", ".partial-journal"):
        file.with_name(file.name + suffix).write_text("half written")
    world.add("second")
    assert back_up_before_migration(world.store) == file
    assert list(tmp_path.glob("*backup*")) == [file]
    assert names_of_jobs_in(file) == ["first", "second"]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def format_of(file):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(f"SELECT * FROM {VERSION_TABLE}").fetchone()[0]


@pytest.fixture
def old_file(database_url):
    with closing(Database(database_url)) as database, database.write() as tx:
        command.upgrade(alembic_config(tx), "0001")
    return database.file


@on_sqlite
@pytest.mark.empty_database
def test_serve_leaves_a_backup_in_the_old_format(serve, old_file):
    (event,) = serve().events("database.backed_up")
    assert event["file"] == f"{old_file}.format-0001.backup"
    assert format_of(event["file"]) == "0001" != format_of(old_file)


@on_sqlite
def test_serve_does_not_migrate_without_its_backup(database_url, old_file, tmp_path):
    in_the_way = tmp_path / "test.db.format-0001.backup"
    in_the_way.mkdir()
    served = Served(tmp_path, database_url, forked=True)
    assert served.process.wait() == 1
    (line,) = served.log_path.read_text().splitlines()
    assert f"its backup {in_the_way} cannot be written" in line
    assert format_of(old_file) == "0001"
    assert list(tmp_path.glob("*backup*")) == [in_the_way]
