from datetime import timedelta

import pytest

from jobs.model.node import NodeState
from jobs.store.catalog import nodes
from jobs.store.queue import leases, lost_commits, rescue

LEASE = timedelta(minutes=10)


@pytest.fixture
def claim(world):
    world.add(survive_restart=True)
    world.start()
    [claimed] = world.claim()
    with world.store.write() as tx:
        leases.grant(tx, [claimed.attempt_id], LEASE)
        nodes.set_state(tx, world.heartbeat.node.id, NodeState.LOST)
    return claimed.attempt_id, world.heartbeat.node.id


def rescued(world, *, with_ended_leases=True, **advance):
    world.advance(**advance)
    with world.store.write() as tx:
        rescue.lose_orphaned_attempts(tx, with_ended_leases=with_ended_leases)
    return world.story() == ["lost:node_lost"]


def renew(world, claim):
    node = world.join("next").node
    with world.store.write() as tx:
        return leases.renew(tx, node.id, [claim], LEASE)


def test_a_lease_holds_off_the_rescue_from_its_last_renewal(world, claim):
    assert not rescued(world, minutes=9)
    assert world.story() == ["queued:service_away"]
    assert renew(world, claim) == {claim}
    assert not rescued(world, minutes=9)
    assert not rescued(world, minutes=2, with_ended_leases=False)
    assert rescued(world)
    assert renew(world, claim) == set()


def test_an_id_that_has_another_claim_now_is_not_adopted(world, claim):
    assert renew(world, (claim[0], "an earlier claim")) == set()
    assert rescued(world, minutes=11)


def test_lost_commits_do_not_let_its_retry_start_beside_it(world, claim):
    with world.store.write() as tx:
        lost_commits.leave(tx, world.heartbeat.node)
    assert world.runs()[0].active
