"""Copies, backups and restores, between both kinds of database."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select, text

from jobs.errors import JobclockError
from jobs.messages import verbatim
from jobs.model.node import NodeState
from jobs.model.run import Status
from jobs.store.db import backup, copying
from jobs.store.db.database import Database
from jobs.store.db.schema import metadata
from jobs.store.db.service_lock import sole_service
from jobs.store.queue import output
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN, World

MINUTE = timedelta(minutes=1)


@pytest.fixture(params=["to-sqlite", "to-postgresql"])
def target(request, tmp_path):
    url = f"sqlite:///{tmp_path}/target.db"
    if request.param == "to-postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with closing(Database(url)) as database:
        yield database


@pytest.fixture
def history(world):
    """Runs 1 and 2 have ended, and run 3 was deleted."""
    world.admin.cluster.put_pool(ADMIN, "crawler", {"limit": 4})
    world.add("夜間", cron="* * * * *", pool="crawler", tags=["a", "b"], params={"X": "1"})
    for status in (Status.SUCCEEDED, Status.FAILED, Status.SUCCEEDED):
        world.plan(minutes=1)
        (claim,) = world.claim()
        with world.store.write() as tx:
            chunk = output.Chunk(claim.attempt_id, 256, bytes(range(256)))
            output.append(tx, world.heartbeat.node.id, [chunk], cap=1024)
        world.finish(claim, status, verbatim("é\0"))
    world.admin.runs.delete(ADMIN, claim.run_id)
    world.heartbeat.set_state(NodeState.STOPPED)
    return world


def contents(database):
    with database.read() as tx:
        return {
            name: sorted(tx.execute(select(table)), key=repr)
            for name, table in metadata.tables.items()
        }


def refusal(action, *arguments, **options):
    with pytest.raises(JobclockError) as caught:
        action(*arguments, **options)
    return caught.value.code


@pytest.mark.parametrize("way", ["copy", "backup"])
def test_every_row_arrives_and_no_id_comes_back(history, target, tmp_path, way):
    if way == "copy":
        copying.move(history.store, target, node_timeout=MINUTE)
    else:
        file = tmp_path / "my 100% backup?#.db"
        backup.back_up(history.store, file)
        saved = file.read_bytes()
        backup.restore(target, file)
        assert (file.read_bytes(), file.stat().st_mode & 0o777) == (saved, 0o600)
        assert list(tmp_path.glob("my*")) == [file]
    assert contents(target) == contents(history.store)

    moved = World(target.url.render_as_string(), tmp_path)
    with closing(moved.store):
        assert moved.start("夜間").id == 4


def test_a_target_that_is_not_empty_is_left_as_it_was(history, target):
    with target.write() as tx:
        tx.execute(text("CREATE TABLE users (name text)"))
        tx.execute(text("INSERT INTO users VALUES ('of another program')"))
    code = refusal(copying.move, history.store, target, node_timeout=MINUTE)
    assert code == "database_not_empty"
    assert refusal(copying.require_ours, target) == "no_database"


def test_a_source_in_use_is_refused_but_one_whose_service_died_is_not(world, target):
    with sole_service(world.store):
        code = refusal(copying.move, world.store, target, node_timeout=MINUTE)
    assert code == "database_is_served"
    world.advance(minutes=2)
    copying.move(world.store, target, node_timeout=MINUTE)
    assert [node.state for node in contents(target)["nodes"]] == ["lost"]


@on_sqlite
def test_files_that_will_not_do_are_refused_and_untouched(world, tmp_path):
    notes, foreign, newer = (tmp_path / name for name in ("notes.txt", "foreign.db", "newer.db"))
    notes.write_text("Not a database. " * 100)
    backup.back_up(world.store, newer)
    for file, change in (
        (foreign, "CREATE TABLE other (a)"),
        (newer, "UPDATE jobclock_schema SET version_num = '9999'"),
    ):
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(change)

    with closing(Database(f"sqlite:///{tmp_path}/absent.db")) as absent:
        assert refusal(backup.back_up, absent, tmp_path / "new.db") == "no_database"
        assert refusal(backup.restore, absent, tmp_path / "new.db") == "no_database"
        assert refusal(backup.restore, absent, foreign) == "no_database"
        assert refusal(backup.restore, absent, newer) == "database_too_new"
        assert refusal(backup.restore, absent, notes) == "unusable_backup"
    assert refusal(backup.back_up, world.store, notes) == "backup_exists"
    assert refusal(backup.back_up, world.store, tmp_path / "no" / "b.db") == "unusable_backup"
    newer.write_bytes(newer.read_bytes()[:20_000])
    with pytest.raises(JobclockError, match="malformed"):
        backup.restore(world.store, newer)
    assert notes.read_text() == "Not a database. " * 100
    assert not absent.file.exists()
