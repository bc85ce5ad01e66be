"""The reasons that are worked out when a run is read."""

from jobs.model.node import NodeState
from jobs.model.queries import WhyQuery
from jobs.store.catalog import nodes
from tests.support.world import ADMIN


def test_a_run_names_the_drained_node_only_if_that_could_take_it(world):
    world.add()
    world.add("gpu", target="gpu")
    with world.store.write() as tx:
        nodes.set_state(tx, world.heartbeat.node.id, NodeState.DRAINING)
    assert world.start().reason.code == "waiting_for_drained_node"
    assert world.start("gpu").reason.code == "waiting_for_node"


def test_a_run_in_its_grace_says_that_it_is_being_stopped(world):
    world.add(timeout="1m", stop_grace="30s")
    world.start()
    world.begin(world.claim()[0])
    world.advance(seconds=59)
    assert world.story() == ["running"]
    world.advance(seconds=2)
    assert world.story() == ["running:stopping_at_timeout"]
    assert world.admin.why(ADMIN, "job", WhyQuery()).code == "why_stopping"
