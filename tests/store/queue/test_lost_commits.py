"""A database that goes back in time, staged by putting earlier rows back in every table."""

from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import event

from jobs.admin.doctor import examine
from jobs.model.queries import AuditQuery
from jobs.settings import Settings
from jobs.store.db import schema
from jobs.store.db.database import Database
from jobs.store.store import Store
from tests.support.marks import on_postgres
from tests.support.waiting import lines_of
from tests.support.world import ADMIN, START

pytestmark = on_postgres


@pytest.fixture
def watching_node(world, stepped_node, database_url):
    """Makes nodes that each have a connection of their own, as in separate processes."""
    databases = []

    def make(name):
        databases.append(database := Store(database_url, clock=lambda: world.now))
        database.watch_for_lost_commits()
        return stepped_node(name, store=database)

    yield make
    for database in databases:
        database.close()


@contextmanager
def lost_afterwards(world):
    tables = [table.name for table in schema.metadata.sorted_tables]
    for name in tables:
        world.sql(f"CREATE TABLE kept_{name} AS SELECT * FROM {name}")
    yield
    world.sql(f"TRUNCATE {', '.join(tables)}")
    for name in tables:
        world.sql(f"INSERT INTO {name} SELECT * FROM kept_{name}")
    for name in ("runs", "attempts"):
        world.sql(f"SELECT setval('{name}_id_seq', coalesce(max(id), 0) + 1, false) FROM {name}")


def test_no_result_lands_on_the_run_that_got_its_id(world, watching_node):
    world.add("first", script="echo first")
    world.add("second", script="echo second; exit 7")
    world.add("follower", after=["second"])
    node = watching_node("node")
    with lost_afterwards(world):
        forgotten = world.start("first")
        node.dispatcher.step()
        node.wait_until_idle()
    run = world.start("second")
    assert run.id == forgotten.id

    node.dispatcher.step()
    node.record()
    assert world.story("second") == ["queued:about_to_start"]
    node.heartbeat.step()
    node.work_off()
    assert (world.story("second"), world.story("follower")) == (["failed:exit_code"], [])
    assert world.admin.runs.next_output(ADMIN, run.id, {}).data == b"second\n"


def test_an_attempt_whose_result_was_lost_is_not_started_again(world, watching_node, tmp_path):
    world.add(script=f"echo ran >> {tmp_path}/journal")
    node = watching_node("node")
    world.start()
    node.dispatcher.step()
    with lost_afterwards(world):
        node.record()
    node.dispatcher.reconcile()
    node.heartbeat.step()
    node.work_off()
    assert (world.story(), lines_of(tmp_path / "journal")) == (["lost:commits_lost"], ["ran"])


def test_every_node_rejoins_and_people_are_told_the_span_once(world, watching_node, database_url):
    world.add_channel()
    nodes = [watching_node(name) for name in ("a", "b")]
    unharmed = watching_node("unharmed")
    ids = [node.heartbeat.node.id for node in (*nodes, unharmed)]
    with lost_afterwards(world):
        world.advance(seconds=5)
        for node in nodes:
            node.heartbeat.step()
    world.advance(seconds=5)
    for node in (*nodes, unharmed) * 2:
        node.heartbeat.step()

    kept = [node.heartbeat.node.id in ids for node in (*nodes, unharmed)]
    assert kept == [False, False, True]
    (entry,) = world.admin.history.audit(ADMIN, AuditQuery(action="database.commits_lost")).items
    until = START + timedelta(seconds=10)
    assert entry.details == {"since": START.isoformat(), "until": until.isoformat()}
    assert [alert.headline.code for alert in world.alerts()] == ["alert_commits_lost"]
    findings = examine(Settings(home=world.settings.home, db=database_url, timezone="UTC"))
    (warning,) = [each.message for each in findings if each.message.code == "doctor_commits_lost"]
    assert "10:00:30" in str(warning)


def test_a_commit_that_is_rolled_back_or_changes_nothing_is_no_loss(world, database_url):
    with closing(Database(database_url)) as database:
        database.watch_for_lost_commits()
        with pytest.raises(KeyError), database.write() as tx:  # noqa: PT012
            tx.put(schema.pools, name="undone", limit=1)
            raise KeyError
        with lost_afterwards(world), database.write():
            pass
        with database.write():
            assert database.lost_commits == []


def test_a_write_that_waited_through_the_failover_hides_no_loss(world, database_url):
    def add_pool(through, name):
        with through.write() as tx:
            tx.put(schema.pools, name=name, limit=1)

    with closing(Database(database_url)) as database:
        database.watch_for_lost_commits()
        add_pool(database, "kept")

        @event.listens_for(database.engine, "checkout", once=True)
        def fail_over_meanwhile(*_):
            with lost_afterwards(world), closing(database.with_own_connection()) as twin:
                add_pool(twin, "lost")

        add_pool(database, "waited")
        add_pool(database, "next")
        assert len(database.lost_commits) == 1
