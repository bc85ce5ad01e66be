"""Single steps of the planner, on an injected clock."""

import time
from datetime import timedelta

from jobs.service.duties.plan import HEAD_START, Planner
from tests.support.world import ADMIN, corrupt_jobs


def test_a_pause_ends_by_itself_and_its_last_instant_is_due(world):
    world.add(cron="@hourly")
    world.admin.jobs.pause(ADMIN, "job", {"until": "2027-01-13T12:00Z"})
    world.advance(hours=1, minutes=59, seconds=30)
    planner = Planner(world.store, lambda delay: None, poll=timedelta(seconds=1))
    while planner.step() == 0:
        pass
    assert [run.due_at for run in world.runs()] == [world.now]
    assert (world.job().pause, world.job().updated_by) == (None, "jobclock")


def test_the_alarm_is_set_for_the_earliest_due_time(world):
    world.add("later", cron="@hourly")
    world.add("sooner", cron="*/5 * * * *")
    alarms = []
    Planner(world.store, alarms.append, poll=timedelta(seconds=1)).step()
    assert [round(delay.total_seconds(), -1) for delay in alarms] == [270]


def test_a_job_that_cannot_resume_stays_paused_and_says_why(world):
    world.add(cron="@hourly", timezone="Asia/Tokyo")
    world.admin.jobs.pause(ADMIN, "job", {"duration": "1m"})
    corrupt_jobs(world.store, "Tokyo", "Edo")
    world.advance(minutes=2)
    Planner(world.store, lambda delay: None, poll=timedelta(seconds=1)).step()
    assert (world.job().pause.reason.code, world.job().pause.until) == ("broken_schedule", None)


def test_a_head_start_plans_only_what_is_about_to_be_due_and_commits_no_sooner(world):
    world.add(cron="* * * * *")
    due_at = world.job().next_run_at
    planner = Planner(world.store, lambda delay: None, poll=timedelta(seconds=1))
    planner.step()

    world.now = due_at - 2 * HEAD_START
    world.job()  # Any look at the database's clock tells the planner of the jump.
    planner.step()
    assert world.runs() == []

    world.now = due_at - HEAD_START
    world.job()
    began = time.monotonic()
    planner.step()
    assert time.monotonic() - began >= HEAD_START.total_seconds()
    assert [run.due_at for run in world.runs()] == [due_at]
