from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs.errors import ConflictError, InvalidInputError, UnavailableError
from jobs.model.run import Status
from jobs.store.queue.record import Outcome, record_results
from tests.support.marks import on_postgres
from tests.support.waiting import wait_for
from tests.support.world import ADMIN


def test_a_follower_starts_once_all_tasks_have_succeeded_and_the_runs_link(world):
    world.add("crawl", tasks=2)
    world.add("index", after="crawl")
    world.add("mend", after_failure=["crawl"])
    crawl = world.start("crawl")
    first, second = world.claim()
    world.finish(first)
    assert world.runs("index") == []
    world.finish(second)
    world.finish(second)  # As a node does that cannot tell whether its commit went through.
    [index] = world.runs("index")
    assert (index.trigger, index.parent_id) == ("follow_up", crawl.id)
    assert world.run(crawl.id).follow_up_ids == [index.id]
    assert world.runs("mend") == []


def test_only_a_final_failure_starts_after_failure(world):
    world.add("crawl", retry={"attempts": 2, "delay": 0})
    world.add("mend", after_failure="crawl")
    world.admin.runs.stop(ADMIN, world.start("crawl").id)
    world.start("crawl")
    world.finish(world.claim()[0], Status.FAILED)
    assert world.runs("mend") == []
    world.finish(world.claim()[0], Status.TIMED_OUT)
    assert world.story("mend") == ["queued:about_to_start"]


def test_results_of_one_batch_each_meet_the_followers_own_rules(world):
    world.admin.calendars.put(ADMIN, "always", {"weekly": [{}]})
    followers = {
        "skip": {},
        "queue": {"overlap": "queue"},
        "paused": {"enabled": False},
        "frozen": {"blackouts": "always"},
    }
    for leader in "ab":
        world.start(world.add(leader).id)
    for name, fields in followers.items():
        world.add(name, after=["a", "b"], **fields)
    outcomes = [Outcome(*claim[:2], Status.SUCCEEDED, world.now) for claim in world.claim()]
    with world.store.write() as tx:
        record_results(tx, world.heartbeat.node.id, outcomes=outcomes)
    assert {name: world.story(name) for name in followers} == {
        "skip": ["queued:about_to_start", "skipped:still_waiting"],
        "queue": ["queued:about_to_start", "queued:waiting_for_run"],
        "paused": [],
        "frozen": ["skipped:blackout"] * 2,
    }


def test_cycles_and_unknown_names_are_refused(world):
    def apply(*jobs):
        world.admin.apply(ADMIN, {"jobs": [{"script": "true", **job} for job in jobs]})

    apply({"name": "c", "after": "b"}, {"name": "b", "after_failure": "a"}, {"name": "a"})
    with pytest.raises(InvalidInputError, match="after: These jobs would follow each other"):
        world.admin.jobs.update(ADMIN, "a", {"after": ["c"]})
    with pytest.raises(InvalidInputError, match="me → me"):
        world.add("me", after="me")
    with pytest.raises(InvalidInputError, match=r"jobs.1.after: There is no job “nobody”"):
        apply({"name": "x"}, {"name": "y", "after": "nobody"})
    with pytest.raises(ConflictError, match="“b” still names “a”"):
        world.admin.jobs.delete(ADMIN, "a")

    world.start("a")
    apply({"name": "z", "renamed_from": "a"}, {"name": "b", "after": "z"})
    world.finish(world.claim()[0])
    assert len(world.runs("b")) == 1


@on_postgres
def test_a_deadlock_with_a_replacing_start_loses_and_repeats_nothing(world, postgres):
    """Results lock their runs and then the follower; a start locks the job and then its runs."""
    world.start(world.add("crawl").id)
    world.start(world.add("index", after="crawl", overlap="replace").id)
    outcomes = [Outcome(*claim[:2], Status.SUCCEEDED, world.now) for claim in world.claim()]

    def record(meanwhile=lambda: None):
        with world.store.write() as tx:
            record_results(tx, world.heartbeat.node.id, outcomes=outcomes)
            meanwhile()

    def someone_waits():
        with postgres.connect() as connection:
            return connection.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall()

    with ThreadPoolExecutor(2) as threads:
        starts = []
        recording = threads.submit(
            record,
            lambda: starts.append(threads.submit(world.start, "index")) or wait_for(someone_waits),
        )
        [error] = filter(None, [recording.exception(), starts[0].exception()])
    assert isinstance(error, UnavailableError)
    assert "deadlock" in str(error)

    record()  # As the recorder does after an error, and harmless if there was none.
    if starts[0].exception():
        world.start("index")
    assert world.story("crawl") == ["succeeded"]
    assert sorted(run.trigger for run in world.runs("index")) == ["follow_up", "manual", "manual"]
