"""A record says what happened, and a reason says what is so."""

from datetime import timedelta

import pytest

from jobs.model.queries import WhyQuery
from jobs.model.run import Status
from jobs.store.queue import rescue
from tests.support.world import ADMIN, START

GPU_JOB = {"name": "job", "script": "true", "target": "gpu", "retry": {"attempts": 2}}


def serve_file(world, *jobs):
    world.admin.apply(ADMIN, {"jobs": list(jobs), "source": "file"}, served=["file"])


def times(world):
    return [(f"{run.due_at:%d %H:%M}", f"{run.due_until:%d %H:%M}") for run in world.runs()]


def test_a_waiting_run_ends_when_a_served_file_drops_its_job(world):
    serve_file(world, GPU_JOB)
    world.start()
    serve_file(world)
    assert world.story() == ["skipped:job_removed"]
    assert world.claim(on=world.join("gpu")) == []


def test_the_retry_of_a_dropped_job_waits_for_no_node(world):
    serve_file(world, GPU_JOB)
    world.start()
    node = world.join("gpu")
    (claim,) = world.claim(on=node)
    serve_file(world)
    world.finish(claim, Status.FAILED, on=node)
    world.advance(minutes=1)
    with world.store.write() as tx:
        rescue.give_up_all_nodes(tx)
        rescue.miss_unclaimable_attempts(tx)
    assert world.story() == ["missed:job_removed"]


@pytest.mark.parametrize("how", ["create", "apply", "update"])
@pytest.mark.parametrize(("age", "runs"), [(0, 1), (5, 1), (59, 1), (61, 0)])
def test_a_single_time_that_has_just_passed_is_merely_late(world, how, age, runs):
    at = START - timedelta(seconds=age)
    fields = {"name": "job", "script": "true", "at": at.isoformat()}
    if how == "apply":
        (saved,) = world.admin.apply(ADMIN, {"jobs": [fields]}).changes
    elif how == "update":
        world.add()
        saved = world.admin.jobs.update(ADMIN, "job", fields)
    else:
        saved = world.admin.jobs.create(ADMIN, fields)
    assert [each.code for each in saved.warnings] == ([] if runs else ["no_time_left"])
    world.plan()
    world.admin.jobs.update(ADMIN, "job", {"description": "Saved again"})
    world.plan()
    assert [run.due_at for run in world.runs()] == [at] * runs
    assert bool(world.admin.why(ADMIN, "job", WhyQuery(at=at)).run) == bool(runs)


@pytest.mark.parametrize(
    ("given", "minutes"),
    [({}, 60), ({"max_delay": "9m"}, 9), ({"max_delay": "10m"}, 10), ({"max_delay": "11m"}, 11)],
)
def test_a_max_delay_that_is_given_is_obeyed_whatever_its_value(world, given, minutes):
    job = world.add(retry={"attempts": 2, "delay": "1h", **given})
    assert job.to_data()["retry"] == {"attempts": 2, "delay": "1h", **given}
    world.admin.jobs.update(ADMIN, "job", world.job().model_dump(mode="json") | {"tags": ["a"]})
    world.start()
    world.finish(*world.claim(), Status.FAILED)
    world.advance(minutes=minutes, seconds=-1)
    assert world.claim() == []
    world.advance(minutes=minutes / 10, seconds=1)
    assert len(world.claim()) == 1


@pytest.mark.parametrize(
    "blackout",
    [
        {"weekly": [{"start": "13:30", "end": "16:00"}]},
        {"ranges": [{"start": "2027-01-13T14:00Z", "end": "2027-01-14"}]},
        {"weekly": [{"start": "14:00", "end": "14:30"}, {"start": "15:00", "end": "02:00"}]},
    ],
)
@pytest.mark.parametrize("away", [{"hours": 5}, {"hours": 5, "minutes": 20}], ids=["late", "old"])
def test_catching_up_runs_the_latest_time_that_is_not_blacked_out(world, blackout, away):
    world.admin.calendars.put(ADMIN, "closed", blackout)
    world.add(cron="@hourly", blackouts=["closed"])
    world.plan(**away)
    missed, caught_up, *skipped = times(world)
    assert (missed, caught_up) == (("13 11:00", "13 12:00"), ("13 13:00", "13 13:00"))
    assert (skipped[0][0], skipped[-1][1]) == ("13 14:00", "13 15:00")
    assert world.story()[:2] == ["missed:service_down", "queued:about_to_start"]
    assert set(world.story()[2:]) == {"skipped:blackout"}


def test_catching_up_steps_over_days_of_blacked_out_seconds(world):
    world.admin.calendars.put(ADMIN, "closed", {"dates": ["2027-01-14", "2027-01-15"]})
    world.add(cron="* * * * * *", blackouts=["closed"], catch_up_window="7d")
    world.plan(days=2)
    (queued,) = [run for run in world.runs() if run.status == "queued"]
    assert f"{queued.due_at:%d %T}" == "13 23:59:59"


def test_times_that_came_due_during_an_outage_name_the_outage(world):
    world.add(every="20s")
    world.plan(minutes=3)
    assert world.story() == ["missed:service_down", "queued:about_to_start", "skipped:service_down"]


def test_a_run_waits_for_a_slot_only_while_there_is_none(world):
    small = world.join("small", slots=1)
    world.add(target="small", overlap="allow")
    world.start()
    assert world.story() == ["queued:about_to_start"]
    world.claim(on=small)
    world.start()
    assert world.story() == ["queued:starting", "queued:waiting_for_slot"]


@pytest.mark.parametrize("seconds", [0, 5])
def test_a_lost_attempt_ends_when_its_node_was_last_heard_of(world, seconds):
    world.add()
    world.advance(seconds=1)
    run = world.start()
    world.begin(*world.claim())
    if seconds:
        world.advance(seconds=seconds)
        world.heartbeat.step()
    world.advance(seconds=75)
    with world.store.write() as tx:
        rescue.give_up_all_nodes(tx)
        rescue.lose_orphaned_attempts(tx)
    lost = world.run(run.id)
    assert (lost.status, lost.finished_at - lost.started_at) == ("lost", timedelta(seconds=seconds))
