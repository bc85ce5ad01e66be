"""No job and no backfill takes every slot."""

import pytest

from jobs.model.run import Status
from tests.support.world import ADMIN


def jobs_of(world, claims):
    return sorted(world.run(claim.run_id).job for claim in claims)


@pytest.fixture(params=[{}, {"pool": "shared"}], ids=["no pool", "one pool"])
def fields(request, world):
    world.admin.cluster.put_pool(ADMIN, "shared", {"limit": 4})
    return request.param


@pytest.mark.parametrize("freed", [1, 4])
def test_a_job_with_no_slot_gets_the_next_one_before_a_job_that_has_many(world, fields, freed):
    world.add("greedy", tasks=50, **fields)
    world.add("modest", **fields)
    world.start("greedy")
    running = world.claim(4)
    world.advance(seconds=1)
    world.start("modest")
    for claim in running[:freed]:
        world.finish(claim)
    assert jobs_of(world, world.claim(freed)) == ["greedy"] * (freed - 1) + ["modest"]


def test_tasks_that_retry_do_not_take_every_slot_either(world):
    world.add("greedy", tasks=8, retry={"attempts": 2, "delay": 0})
    world.add("modest")
    world.start("greedy")
    for claim in world.claim():
        world.finish(claim, Status.FAILED)
    world.advance(seconds=1)
    world.start("modest")
    assert jobs_of(world, world.claim(2)) == ["greedy", "modest"]


def test_live_due_times_go_before_backfills(world, fields):
    for number in range(8):
        world.add(f"past-{number}", cron="@hourly", **fields)
        world.admin.backfills.start(ADMIN, f"past-{number}", {"since": "2027-01-12"})
    world.add("live", tasks=2, **fields)
    world.start("live")
    assert jobs_of(world, world.claim(1)) == ["live"]
    assert jobs_of(world, world.claim(2)) == ["live", "past-0"]


def test_a_backfill_with_many_tasks_leaves_a_slot_to_another_backfill(world):
    for name, tasks, since in [("greedy", 50, "2027-01-11"), ("modest", 1, "2027-01-12")]:
        world.add(name, cron="@daily", tasks=tasks)
        world.admin.backfills.start(ADMIN, name, {"since": since})
    assert jobs_of(world, world.claim(3)) == ["greedy", "greedy", "modest"]


def test_tasks_that_reserve_slots_are_not_overtaken(world):
    world.add("together", tasks=3, together=True)
    world.add("modest")
    world.start("together")
    world.sql("UPDATE attempts SET held = false")
    world.claim(1)
    world.advance(seconds=1)
    world.start("modest")
    assert jobs_of(world, world.claim(2)) == ["together", "together"]
