from datetime import timedelta

from jobs.model.queries import RunQuery
from jobs.service.duties.prune import Pruner
from tests.support.world import ADMIN


def work_off(duty):
    while duty.step() is not None:
        pass


def test_pruning_keeps_active_runs_young_runs_and_each_jobs_last_twenty(world):
    for name in ("busy", "rare", "deleted"):
        world.add(name, overlap="allow")
    active = world.start("busy")
    world.claim()
    for name in ["busy"] * 25 + ["rare", "deleted"]:
        world.start(name)
    for claim in world.claim():
        world.finish(claim)
    world.admin.jobs.delete(ADMIN, "deleted")
    pruner = Pruner(world.store, retention=timedelta(days=30))

    world.advance(days=29)
    work_off(pruner)
    assert world.admin.runs.count(ADMIN, RunQuery()) == 28

    world.advance(days=2)
    work_off(pruner)
    assert world.admin.runs.count(ADMIN, RunQuery()) == 22
    assert (world.runs("busy")[0].id, len(world.runs("rare"))) == (active.id, 1)


def test_keep_for_takes_the_place_of_the_retention(world):
    retentions = {"short": "1h", "usual": None, "long": "90d"}
    for name, keep_for in retentions.items():
        world.add(name, overlap="allow", keep_for=keep_for)
        for _ in range(22):
            world.start(name)
    for claim in world.claim(100):
        world.finish(claim)
    pruner = Pruner(world.store, retention=timedelta(days=30))
    for days, kept in ((1, [20, 22, 22]), (30, [20, 20, 22]), (60, [20, 20, 20])):
        world.advance(days=days)
        work_off(pruner)
        assert [len(world.runs(name)) for name in retentions] == kept
