"""Takes the steps of a workflow's run one by one, in a World."""

from jobs.model.run import Status
from jobs.store.queue.record import Outcome, record_results
from jobs.store.queue.reported import AttemptReport


def step(name, *needs, **fields):
    return {"name": name, "needs": list(needs), "script": "true", **fields}


def add_workflow(world, *steps, **fields):
    return world.add(script="", steps=list(steps), **fields)


def end(world, claim, status=Status.SUCCEEDED, **values):
    ids = claim.attempt_id, claim.run_id
    with world.store.write() as tx:
        record_results(
            tx,
            world.heartbeat.node.id,
            outcomes=[Outcome(*ids, status, world.now, None, world.now)],
            reports=[AttemptReport(*ids, None, values, {}, is_of_a_step=bool(claim.step))],
        )


def work(world, fails=(), **values_by_step):
    """Run all that can run, and return the steps of each round of claims."""
    rounds = []
    while claims := world.claim(2000):
        rounds.append([claim.step for claim in claims])
        for claim in claims:
            status = Status.FAILED if claim.step in fails else Status.SUCCEEDED
            end(world, claim, status, **values_by_step.get(claim.step, {}))
    return rounds


def statuses(run):
    return {each.name: each.status for each in run.steps}
