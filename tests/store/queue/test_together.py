"""Tasks that start together, taken step by step on nodes with two slots each."""

import pytest

from jobs.model.run import Status
from jobs.rules import reasons
from jobs.service.held_attempts import HeldAttempt, HeldAttempts
from jobs.service.reserved_slots import ReservedSlots
from jobs.store.queue import together
from jobs.store.queue.claim import Queue
from tests.support.world import ADMIN


class Host:
    def __init__(self, world, name):
        self._world = world
        self.heartbeat = world.join(name, slots=2, labels=["host"])
        self._reserved = ReservedSlots(HeldAttempts(), "127.0.0.1")

    def reserve(self, slots=2):
        """The run of each task that got a slot."""
        node = self.heartbeat.node
        with self._world.store.write() as tx:
            taken = Queue(node).claim(tx, slots)
            self._reserved.reserve(tx, [HeldAttempt(claim, node.id, None, {}) for claim in taken])
        return [claim.run_id for claim in taken]

    def starting(self):
        with self._world.store.read() as tx:
            return self._reserved.take_ready(tx, self.heartbeat.node.id)

    def shut_down(self):
        with self._world.store.write() as tx:
            self._reserved.cancel(tx)

    def finish(self, attempt, *ending):
        self._world.finish(attempt.claimed, *ending, on=self.heartbeat)


@pytest.fixture
def a(world):
    return Host(world, "a")


@pytest.fixture
def b(world):
    return Host(world, "b")


def allow_reserving(world):
    with world.store.write() as tx:
        together.allow_reserving(tx)


def start(world, name="job", tasks=3, target="host", **fields):
    world.add(name, tasks=tasks, together=True, target=target, **fields)
    run = world.start(name)
    world.advance(seconds=1)
    allow_reserving(world)
    return run.id


def test_none_starts_until_all_have_a_slot(world, a, b):
    start(world)
    a.reserve()
    assert (a.starting(), world.story()) == ([], ["queued:waiting_for_all_tasks"])
    b.reserve()
    tasks = [attempt.variables for attempt in a.starting() + b.starting()]
    (addresses,) = {task["JOB_TASK_ADDRESSES"] for task in tasks}
    assert len(set(addresses.split(","))) == 3
    assert [task["RANK"] for task in tasks] == ["0", "1", "2"]


def test_two_runs_never_each_hold_half_of_the_slots(world, a, b):
    first, second = start(world, "first"), start(world, "second")
    assert a.reserve() + b.reserve() == [first] * 3
    allow_reserving(world)
    assert b.reserve(1) == [second]


@pytest.mark.parametrize("too_big", [{"tasks": 5}, {"pool": "pair"}])
def test_a_run_that_cannot_fit_keeps_no_slot_and_holds_nobody_up(world, a, b, too_big):
    world.admin.cluster.put_pool(ADMIN, "pair", {"limit": 2})
    start(world, "big", **too_big)
    small = start(world, "small")
    assert a.reserve() + b.reserve() == [small] * 3


def test_younger_runs_cannot_take_turns_to_keep_a_wide_one_out(world, a, b):
    on_a = start(world, "on-a", tasks=2, target="a")
    wide = start(world, "wide")
    start(world, "on-b", tasks=2, target="b")
    assert (b.reserve(), a.reserve()) == ([], [on_a] * 2)
    allow_reserving(world)
    assert b.reserve() == [wide] * 2


def test_a_reservation_is_cancelled_when_the_cluster_shrinks(world, a, b):
    start(world)
    a.reserve()
    world.admin.cluster.drain(ADMIN, "b")
    allow_reserving(world)
    assert (a.starting(), a.reserve()) == ([], [])
    assert [node.busy for node in world.admin.cluster.nodes(ADMIN)] == [0, 0, 0]


@pytest.mark.parametrize(("first", "started"), [("last claim", 3), ("shutdown", 0)])
def test_all_start_or_none_when_a_node_shuts_down_beside_the_last_claim(
    world, a, b, first, started
):
    start(world)
    a.reserve()
    for step in (b.reserve, a.shut_down) if first == "last claim" else (a.shut_down, b.reserve):
        step()
    assert len(b.starting() + a.starting()) == started


def test_a_stop_while_reserving_starts_nothing(world, a, b):
    run_id = start(world)
    a.reserve()
    world.admin.runs.stop(ADMIN, run_id)
    assert not b.reserve()
    assert [attempt.claimed.stop_reason.code for attempt in a.starting()] == ["stopped"] * 2


@pytest.mark.parametrize(
    ("ending", "fields"),
    [
        ((Status.FAILED,), {"retry": {"attempts": 2, "delay": 0}}),
        ((Status.LOST, reasons.SHUTDOWN), {"on_shutdown": "requeue"}),
    ],
)
def test_when_one_fails_all_stop_and_retry_as_one(world, a, b, ending, fields):
    run_id = start(world, **fields)
    a.reserve(), b.reserve()
    (done, slow), (failing,) = a.starting(), b.starting()
    a.finish(done)
    b.finish(failing, *ending)
    allow_reserving(world)
    assert not b.reserve()
    a.finish(slow)
    assert world.run(run_id).attempts[1].error.code == "other_task_failed"
    allow_reserving(world)
    a.reserve(), b.reserve()
    assert [attempt.claimed.number for attempt in a.starting() + b.starting()] == [2, 2, 2]
