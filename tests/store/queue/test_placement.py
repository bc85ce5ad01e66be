"""Where and when attempts may start: targets, pools, tasks and draining."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.errors import InvalidInputError
from jobs.model.node import NodeState
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.store.queue import rescue
from jobs.store.queue.claim import Queue
from tests.support.marks import on_postgres
from tests.support.world import ADMIN


def miss_unclaimable(world, **advance):
    world.advance(**advance)
    with world.store.write() as tx:
        rescue.miss_unclaimable_attempts(tx)


@pytest.mark.parametrize("target", ["two", "GPU", "elsewhere, gpu"])
def test_a_target_names_a_node_or_a_label(world, target):
    world.add(target=target)
    world.start()
    assert world.story() == ["queued:waiting_for_node"]
    assert not world.claim(on=world.join("three", labels=["gpus", "g_u"]))
    assert world.claim(on=world.join("two", labels=["Gpu"]))


def test_a_run_is_missed_if_no_node_that_runs_anything_comes(world):
    world.add(target="gpu", catch_up_window="1h")
    world.join("web", labels=["gpu"], slots=0)
    world.start()
    miss_unclaimable(world, minutes=59)
    assert world.story() == ["queued:waiting_for_node"]
    miss_unclaimable(world, minutes=2)
    assert world.story() == ["missed:no_node"]


def test_a_queue_that_is_days_old_outlasts_a_drain_and_a_restart(world):
    world.add()
    world.start()
    world.advance(days=3)
    world.admin.cluster.drain(ADMIN, "one")
    world.heartbeat.step()
    miss_unclaimable(world)
    world.heartbeat.set_state(NodeState.STOPPED)
    miss_unclaimable(world, hours=23)
    assert world.story() == ["queued:waiting_for_node"]
    miss_unclaimable(world, hours=2)
    assert world.story() == ["missed:no_node"]


def test_a_task_is_missed_if_its_node_comes_back_without_the_label(world):
    world.add(target="gpu", run_on="each")
    before = world.join("two", labels=["gpu"])
    world.start()
    before.set_state(NodeState.STOPPED)
    assert not world.claim(on=world.join("two"))
    miss_unclaimable(world, hours=25)
    assert world.story() == ["missed:no_node"]


def test_each_fixes_its_nodes_at_planning_and_judges_overlap_by_node(world):
    two = world.join("two")
    world.add(cron="* * * * *", run_on="each")
    world.plan(minutes=1)
    assert not world.claim(on=world.join("three"))
    (_,), (quick,) = world.claim(), world.claim(on=two)
    world.finish(quick, on=two)
    world.plan(minutes=1)
    assert not world.claim()
    assert world.claim(on=two)
    assert [task.status for task in world.runs()[1].attempts] == ["skipped", "queued", "queued"]


def test_each_task_is_retried_alone_and_the_run_needs_them_all(world):
    two = world.join("two")
    world.add(tasks=3, retry={"attempts": 2, "delay": 0})
    run = world.start()
    (first, second), (third,) = world.claim(2), world.claim(on=two)
    world.finish(first)
    world.finish(second, Status.FAILED)
    world.finish(third, on=two)
    (retry,) = world.claim(on=two)
    assert (retry.task, retry.number, world.run(run.id).status) == (1, 2, "queued")
    world.finish(retry, Status.FAILED, on=two)
    assert world.story() == ["failed"]


def test_a_pool_limits_manual_starts_and_retries_on_every_node(world):
    with pytest.raises(InvalidInputError):
        world.add(pool="crawler")
    world.admin.cluster.put_pool(ADMIN, "crawler", {"limit": 1})
    world.add(pool="crawler", overlap="allow", retry={"attempts": 2, "delay": "10s"})
    two = world.join("two")
    world.start(), world.start()
    (first,) = world.claim()
    assert not world.claim(on=two)
    world.finish(first, Status.FAILED)
    (second,) = world.claim(on=two)
    world.advance(minutes=1)
    assert not world.claim()
    assert world.story()[0] == "queued:waiting_for_pool"
    world.finish(second, on=two)
    assert [claim.number for claim in world.claim()] == [2]


@on_postgres
def test_nodes_that_race_for_a_pool_never_pass_its_limit(world):
    world.admin.cluster.put_pool(ADMIN, "crawler", {"limit": 3})
    world.add(pool="crawler", tasks=30)
    world.start()
    nodes = [world.join(f"node-{n}") for n in range(5)]
    together = threading.Barrier(len(nodes))

    def claim(node):
        together.wait()
        return [(claim, node) for claim in world.claim(2, on=node)]

    with ThreadPoolExecutor(len(nodes)) as threads:
        for _ in range(10):
            held = [each for claims in threads.map(claim, nodes) for each in claims]
            assert len(held) == 3
            for each, node in held:
                world.finish(each, on=node)


@on_postgres
def test_a_node_that_stalls_while_claiming_beside_a_full_pool_holds_nobody_up(world):
    world.admin.cluster.put_pool(ADMIN, "crawler", {"limit": 1})
    world.add("crawl", pool="crawler", tasks=2)
    world.add("other", target="two")
    two = world.join("two")
    world.start("crawl")
    world.claim()
    world.start("other")
    with ThreadPoolExecutor() as threads, world.store.write() as stalled:
        assert not Queue(world.heartbeat.node).claim(stalled, 1)
        assert threads.submit(world.claim, on=two).result(timeout=40)


def test_a_drained_node_claims_nothing_until_it_is_undrained(world):
    world.add()
    world.start()
    world.admin.cluster.drain(ADMIN, "one")
    assert not world.claim()
    world.admin.cluster.drain(ADMIN, "one", draining=False)
    assert world.claim()


@pytest.mark.parametrize("undrain_first", [True, False])
def test_an_undrain_does_not_outlast_the_nodes_own_shutdown(world, undrain_first):
    steps = [
        lambda: world.admin.cluster.drain(ADMIN, "one", draining=False),
        lambda: world.heartbeat.set_state(NodeState.DRAINING),
    ]
    for step in steps if undrain_first else reversed(steps):
        step()
    world.heartbeat.step()
    assert [node.state for node in world.admin.cluster.nodes(ADMIN)] == ["draining"]


def test_a_requeue_spends_no_retry(world):
    world.add(on_shutdown="requeue", retry={"attempts": 2, "delay": 0})
    world.start()
    shutdown, failure = (Status.LOST, reasons.SHUTDOWN), (Status.FAILED, None)
    for ending in (shutdown, shutdown, failure, shutdown, failure):
        (claim,) = world.claim()
        world.finish(claim, *ending)
    assert world.story() == ["failed"]
