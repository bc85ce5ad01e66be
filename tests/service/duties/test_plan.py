"""Single steps of the planner, on an injected clock."""

import time
from datetime import timedelta

from tests.support.node import planner_of
from tests.support.world import ADMIN, corrupt_jobs

MOMENT = timedelta(milliseconds=40)


def test_a_pause_ends_by_itself_and_its_last_instant_is_due(world):
    world.add(cron="@hourly")
    world.admin.jobs.pause(ADMIN, "job", {"until": "2027-01-13T12:00Z"})
    world.advance(hours=1, minutes=59, seconds=30)
    planner = planner_of(world)
    while planner.step() == 0:
        pass
    assert [run.due_at for run in world.runs()] == [world.now]
    assert (world.job().pause, world.job().updated_by) == (None, "jobclock")


def test_the_alarm_is_set_for_the_earliest_due_time(world):
    world.add("later", cron="@hourly")
    world.add("sooner", cron="*/5 * * * *")
    alarms = []
    planner_of(world, alarms.append).step()
    assert [round(delay.total_seconds(), -1) for delay in alarms] == [270]


def test_a_job_that_cannot_resume_stays_paused_and_says_why(world):
    world.add(cron="@hourly", timezone="Asia/Tokyo")
    world.admin.jobs.pause(ADMIN, "job", {"duration": "1m"})
    corrupt_jobs(world.store, "Tokyo", "Edo")
    world.advance(minutes=2)
    planner_of(world).step()
    assert (world.job().pause.reason.code, world.job().pause.until) == ("broken_schedule", None)


def test_a_head_start_plans_only_what_is_about_to_be_due_and_commits_no_sooner(world):
    world.add(cron="* * * * *")
    due_at, planner = world.job().next_run_at, planner_of(world)

    world.now = due_at - timedelta(seconds=1)
    planner.step()
    assert world.runs() == []

    world.now = due_at - MOMENT
    began = time.monotonic()
    planner.step()
    assert time.monotonic() - began >= MOMENT.total_seconds()
    assert [run.due_at for run in world.runs()] == [due_at]


def test_a_run_that_ends_during_the_head_start_is_not_in_the_way(world):
    world.add(cron="* * * * *")
    world.plan(seconds=30)
    [claimed], due_at, planner = world.claim(), world.job().next_run_at, planner_of(world)

    world.now = due_at - MOMENT
    planner.step()
    world.finish(claimed)
    world.now = due_at
    planner.step()
    assert world.story() == ["succeeded", "queued:about_to_start"]
