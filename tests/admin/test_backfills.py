from datetime import UTC, datetime, timedelta

import pytest

from jobs.errors import ConflictError, InvalidInputError
from jobs.service.duties.backfill import Backfiller
from tests.support.world import ADMIN, START

DECEMBER = {"from": "2026-12-01", "to": "2026-12-31"}


def top_up(world):
    Backfiller(world.store, poll=timedelta(0)).step()


def test_it_counts_first_then_runs_each_time_in_order_one_at_a_time(world):
    world.add(cron="30 2 * * *", timezone="Asia/Tokyo", overlap="allow")
    assert world.admin.backfills.start(ADMIN, "job", DECEMBER | {"dry_run": True}).count == 31
    assert world.runs() == []
    world.admin.backfills.start(ADMIN, "job", DECEMBER)
    with pytest.raises(ConflictError, match="under way"):
        world.admin.backfills.start(ADMIN, "job", DECEMBER)
    ran = []
    while claims := world.claim():
        [claim] = claims
        ran.append(claim.due_at)
        world.finish(claim)
        top_up(world)
    first = datetime(2026, 11, 30, 17, 30, tzinfo=UTC)
    assert ran == [first + timedelta(days=day) for day in range(31)]


@pytest.mark.parametrize("by_stopping_all_runs", [False, True])
def test_it_can_be_stopped_and_started_again(world, by_stopping_all_runs):
    world.add(cron="@daily")
    world.admin.backfills.start(ADMIN, "job", DECEMBER)
    stop = world.admin.runs.stop_all if by_stopping_all_runs else world.admin.backfills.stop
    stop(ADMIN, "job")
    top_up(world)
    assert world.claim() == []
    world.admin.backfills.start(ADMIN, "job", DECEMBER)
    assert len(world.claim()) == 1


def test_an_interval_reaches_back_before_the_job_but_never_past_now(world):
    world.add(every="6h")
    plan = world.admin.backfills.start(ADMIN, "job", {"from": "2027-01-12", "to": "2027-02-01"})
    assert (plan.count, plan.first, plan.last) == (6, START - timedelta(hours=30), START)
    with pytest.raises(InvalidInputError, match="10,000 due times at most"):
        world.admin.backfills.start(ADMIN, "job", {"from": "1970-01-01"})
