"""When a silent node is given up, and when it must not be."""

from contextlib import closing, suppress
from datetime import timedelta

import psycopg
import pytest

from jobs.errors import UnavailableError
from jobs.service.duties.rescue import Rescuer
from jobs.store.db.database import Database
from tests.support.marks import on_postgres
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

SHORT = timedelta(seconds=2)


def watch(world, heartbeat, seconds):
    for _ in range(round(seconds / heartbeat.interval)):
        world.advance(seconds=heartbeat.interval)
        heartbeat.step()
        Rescuer(world.store, heartbeat).step()


def states(world):
    return {node.name: node.state for node in world.admin.cluster.nodes(ADMIN)}


def test_a_silent_node_loses_its_attempts_and_rejoins_as_it_was(world):
    world.add()
    world.start()
    two = world.join("two")
    (claim,) = world.claim(on=two)
    world.admin.cluster.drain(ADMIN, "two")
    two.step()
    watch(world, world.heartbeat, 60)
    assert states(world)["two"] == "draining"
    watch(world, world.heartbeat, 5)
    world.finish(claim, on=two)
    assert (states(world)["two"], world.story()) == ("lost", ["lost:node_lost"])

    old_id = two.node.id
    two.step()
    assert (states(world)["two"], two.node.id != old_id) == ("draining", True)


@pytest.mark.parametrize(("timeout", "grace"), [(timedelta(seconds=60), 55), (SHORT, 5)])
def test_after_an_outage_the_first_node_back_waits_for_the_others(world, timeout, grace):
    first = world.join("first", node_timeout=timeout)
    world.advance(hours=1)
    watch(world, first, grace)
    assert states(world)["one"] == "live"
    watch(world, first, 10)
    assert states(world)["one"] == "lost"


@on_postgres
def test_a_transaction_left_idle_is_ended_and_its_node_is_told(world, database_url):
    with closing(Database(database_url, idle_limit=timedelta(milliseconds=200))) as frozen:
        transaction = frozen.write()
        transaction.__enter__().lock("any name")
        with world.store.write() as tx:
            tx.lock("any name")
        with pytest.raises(UnavailableError):
            transaction.__exit__(None, None, None)
        frozen.ping()


@on_postgres
def test_a_node_frozen_halfway_through_a_batch_does_not_keep_its_locks(world, database_url):
    world.add()
    world.start()
    world.claim()
    rescuer = world.join("two", node_timeout=SHORT)
    url = database_url.replace("+psycopg", "")
    with closing(psycopg.connect(url, application_name="jobclock")) as frozen:
        frozen.execute("SET idle_in_transaction_session_timeout = '1s'")
        frozen.execute("SELECT FROM runs FOR UPDATE")
        frozen.pgconn.enter_pipeline_mode()
        frozen.pgconn.send_query_params(b"SELECT", [])
        frozen.pgconn.send_flush_request()
        frozen.pgconn.flush()

        def rescued():
            with suppress(UnavailableError):
                watch(world, rescuer, 1)
            return world.story() == ["lost:node_lost"]

        wait_for(rescued)


def test_the_rescuer_misses_a_run_for_which_no_node_has_come(world):
    world.add(target="gpu", catch_up_window="1h")
    world.start()
    world.advance(minutes=61)
    watch(world, world.heartbeat, world.heartbeat.interval)
    assert world.story() == ["missed:no_node"]
