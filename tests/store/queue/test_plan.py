"""Every due time is covered by exactly one record."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event

from jobs.errors import ConflictError
from jobs.model.alerts import AlertQuery
from jobs.model.run import Status
from jobs.store.queue.plan import plan_start_jobs
from tests.support.marks import on_postgres
from tests.support.world import ADMIN, START, corrupt_jobs

MINUTELY = "* * * * *"


def at(clock):
    return datetime.fromisoformat(f"2027-01-13T{clock}Z")


def covered(runs):
    return [(run.status, f"{run.due_at:%R}", f"{run.due_until:%R}", run.due_count) for run in runs]


def test_a_job_is_planned_when_due_and_not_before(world):
    world.add(cron=MINUTELY)
    assert [world.plan(seconds=29), world.plan(seconds=1), world.plan()] == [0, 1, 0]
    assert covered(world.runs()) == [("queued", "10:01", "10:01", 1)]
    assert world.job().next_run_at == at("10:02")


def test_planners_that_race_make_one_run_per_due_time(world):
    names = [f"job-{number}" for number in range(30)]
    world.admin.apply(
        ADMIN, {"jobs": [{"name": n, "script": "x", "cron": MINUTELY} for n in names]}
    )
    world.advance(seconds=30)
    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda _: world.plan(), range(4))) == 30
    assert [len(world.runs(name)) for name in names] == [1] * 30


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({"catch_up": "none"}, [("missed", "11:00", "14:00", 4)]),
        ({}, [("missed", "11:00", "13:00", 3), ("queued", "14:00", "14:00", 1)]),
        ({"catch_up_window": "10m"}, [("missed", "11:00", "14:00", 4)]),
        (
            {"catch_up": "all", "catch_up_window": "2h"},
            [
                ("missed", "11:00", "12:00", 2),
                ("queued", "13:00", "13:00", 1),
                ("queued", "14:00", "14:00", 1),
            ],
        ),
    ],
)
def test_catching_up(world, policy, expected):
    world.add(cron="@hourly", **policy)
    world.plan(hours=4, minutes=30)
    assert covered(world.runs()) == expected
    assert world.runs()[0].reason.code == "service_down"


def test_a_merely_late_time_stands_in_for_the_catch_up(world):
    world.add(cron=MINUTELY)
    world.plan(minutes=200)
    assert covered(world.runs()) == [
        ("missed", "10:01", "13:19", 199),
        ("queued", "13:20", "13:20", 1),
    ]


def test_a_backlog_runs_oldest_first_and_one_at_a_time(world):
    world.add(cron="@hourly", catch_up="all", overlap="allow")
    world.plan(hours=3)
    for hour in (11, 12, 13):
        (claim,) = world.claim()
        assert claim.due_at.hour == hour
        world.finish(claim)


def test_a_backlog_keeps_its_newest_hundred(world):
    world.add(cron=MINUTELY, catch_up="all")
    world.plan(minutes=200)
    missed, *queued = world.runs()
    assert (missed.due_count, len(queued), queued[-1].due_at) == (100, 100, at("13:20"))


def test_ten_years_of_downtime_cost_one_row(world):
    world.add(cron="* * * * * *")
    world.plan(days=3653)
    missed, queued, skipped = world.runs()
    assert (missed.due_at, missed.due_count) == (at("10:00:31"), None)
    assert queued.due_at == missed.due_until + timedelta(seconds=1)
    assert (skipped.due_at, skipped.due_until) == (queued.due_at + timedelta(seconds=1), world.now)


def test_a_clock_that_went_back_runs_nothing_twice_even_after_a_resume(world):
    world.add(cron=MINUTELY, overlap="allow")
    world.plan(seconds=30)
    world.finish(*world.claim())
    world.advance(seconds=-20)
    world.admin.jobs.pause(ADMIN, "job", {})
    world.admin.jobs.resume(ADMIN, "job")
    assert world.plan(seconds=20) == 1
    assert world.story() == ["succeeded"]


def test_a_change_first_accounts_for_the_due_times_before_it(world):
    world.add(cron="@hourly", catch_up="none")
    world.advance(hours=2, minutes=30)
    changed = world.admin.jobs.update(ADMIN, "job", {"cron": "@daily"})
    assert covered(world.runs()) == [("missed", "11:00", "12:00", 2)]
    assert changed.next_run_at == datetime(2027, 1, 14, tzinfo=UTC)


def test_a_change_that_leaves_the_schedule_alone_keeps_the_interval(world):
    world.add(every="1h")
    world.advance(minutes=40)
    assert world.admin.jobs.update(ADMIN, "job", {"script": "date"}).next_run_at == at("11:00:30")


def test_a_run_keeps_the_version_that_it_was_created_with(world):
    world.add(script="echo old")
    world.start()
    world.admin.jobs.update(ADMIN, "job", {"script": "echo new"})
    assert "echo old" in world.claim()[0].definition


def test_an_unreadable_schedule_pauses_its_job_alone(world):
    world.add("broken", cron=MINUTELY, timezone="Asia/Tokyo")
    world.add(cron=MINUTELY)
    corrupt_jobs(world.store, "Tokyo", "Edo")
    world.plan(seconds=30)
    assert "Asia/Edo" in world.job("broken").pause.reason.detail
    assert world.story("broken") == ["skipped:broken_schedule"]
    assert world.story() == ["queued:about_to_start"]
    with pytest.raises(ConflictError):
        world.admin.jobs.resume(ADMIN, "broken")
    mended = world.admin.jobs.update(ADMIN, "broken", {"timezone": "UTC", "enabled": True})
    assert mended.next_run_at == at("10:02")


def test_skip_records_the_run_that_was_in_the_way(world):
    world.add(cron=MINUTELY)
    world.plan(seconds=30)
    (claim,) = world.claim()
    world.plan(minutes=1)
    world.begin(claim)
    world.plan(minutes=1)
    assert [run.reason.detail for run in world.runs()[1:]] == [
        f"Run {claim.run_id} of this job was still waiting to start or to retry.",
        f"Run {claim.run_id} of this job was still running.",
    ]
    with pytest.raises(ConflictError):
        world.start()
    assert len(world.runs()) == 3


def test_queue_takes_turns_and_stops_at_a_hundred(world):
    world.add(cron="* * * * * *", overlap="queue")
    world.plan(seconds=55)
    world.plan(seconds=55)
    assert world.story() == [
        "queued:about_to_start",
        *["queued:waiting_for_run"] * 99,
        "skipped:queue_full",
    ]
    assert world.runs()[-1].due_count == 10
    assert len(world.claim()) == 1


def test_replace_waits_for_the_old_runs_end(world):
    world.add(cron=MINUTELY, overlap="replace")
    world.plan(seconds=30)
    (old,) = world.claim()
    world.plan(minutes=1)
    assert world.claim() == []
    world.finish(old)
    assert world.story() == ["stopped:replaced", "queued:about_to_start"]
    assert len(world.claim()) == 1


def test_allow_runs_side_by_side(world):
    world.add(cron=MINUTELY, overlap="allow")
    world.plan(seconds=30)
    world.plan(minutes=1)
    assert len(world.claim()) == 2


def test_pausing_skips_only_the_scheduled_runs_that_have_not_begun(world):
    world.add(cron=MINUTELY, overlap="queue")
    world.plan(seconds=30)
    (begun,) = world.claim()
    world.plan(minutes=1)
    world.start()
    world.admin.jobs.pause(ADMIN, "job", {})
    world.finish(begun, Status.SUCCEEDED)
    assert world.story() == ["succeeded", "skipped:paused", "queued:about_to_start"]
    assert world.plan(days=7) == 0


def test_a_start_job_waits_for_the_rescue_of_its_run_from_before_a_crash(world):
    world.add(cron="@start")
    for node in (world.heartbeat, world.join("one")):
        with world.store.write() as tx:
            plan_start_jobs(tx, node.node, "boot")
        world.claim(on=node)
    assert world.story() == ["queued:starting", "queued:waiting_for_run"]


def test_a_follower_with_an_unreadable_zone_holds_up_no_result(world):
    world.add()
    world.add("follower", after="job", timezone="Asia/Tokyo")
    corrupt_jobs(world.store, "Tokyo", "Edo")
    world.start()
    world.finish(*world.claim())
    assert world.story() + world.story("follower") == ["succeeded", "skipped:broken_schedule"]


def test_a_long_list_of_recipients_holds_up_no_result(world):
    addresses = [f"{hashlib.sha256(bytes([n])).hexdigest()}@example.com" for n in range(100)]
    world.admin.channels.put(ADMIN, "mail", {"url": "mailto://127.0.0.1:9?from=me@example.com"})
    world.add(alerts={"mail_to": addresses})
    world.start()
    world.finish(*world.claim(), Status.FAILED)
    assert len(world.admin.alerts.page(ADMIN, AlertQuery()).items) == 1


def test_a_start_job_replaces_only_its_run_on_the_same_node(world):
    world.add(cron="@start", overlap="replace")
    for node in (world.heartbeat, world.join("two"), world.join("one")):
        with world.store.write() as tx:
            plan_start_jobs(tx, node.node, "boot")
    assert world.story() == [
        "stopped:replaced",
        "queued:about_to_start",
        "queued:about_to_start",
    ]


def test_jobs_with_equal_rules_are_each_judged_by_their_own_runs(world):
    for name in ("idle", "busy", "also idle"):
        world.add(name, cron=MINUTELY)
    world.start("busy")
    world.plan(seconds=30)
    assert [world.runs(name)[-1].status for name in ("idle", "busy", "also idle")] == [
        "queued",
        "skipped",
        "queued",
    ]


def test_a_due_time_that_is_planned_again_does_not_replace_its_own_run(world):
    world.add(cron=MINUTELY, overlap="replace")
    world.plan(seconds=30)
    world.advance(milliseconds=-4)
    world.admin.jobs.update(ADMIN, "job", {"not_after": "2030-01-01"})
    assert world.plan(milliseconds=20) == 1
    assert world.story() == ["queued:about_to_start"]


@on_postgres
@pytest.mark.parametrize("edit", ["apply", "update"])
def test_an_edit_that_waited_for_the_planner_does_not_go_back_before_its_record(world, edit):
    world.add(cron=MINUTELY)
    fields = {"name": "job", "script": "true", "cron": MINUTELY, "not_after": "2030-01-01"}

    @event.listens_for(world.store.engine, "before_cursor_execute")
    def plan_just_before_the_lock(connection, cursor, statement, *_):
        if "advisory" in statement and world.now == START:
            world.plan(minutes=1)

    if edit == "apply":
        world.admin.apply(ADMIN, {"jobs": [fields]})
    else:
        world.admin.jobs.update(ADMIN, "job", fields)
    assert [run.due_at for run in world.runs()] == [at("10:01")]
    assert world.job().next_run_at == at("10:02")


@on_postgres
def test_a_slow_apply_does_not_leave_a_recorded_time_to_be_planned_again(world):
    world.add(cron=MINUTELY)

    @event.listens_for(world.store.engine, "before_cursor_execute")
    def take_long(connection, cursor, statement, *_):
        if "clock_timestamp" in statement:
            world.advance(minutes=2)

    fields = {"name": "job", "script": "true", "cron": MINUTELY, "not_after": "2030-01-01"}
    world.admin.apply(ADMIN, {"jobs": [fields]})
    event.remove(world.store.engine, "before_cursor_execute", take_long)
    last_recorded = world.runs()[-1].due_until
    assert world.job().next_run_at == last_recorded + timedelta(minutes=1)


def test_an_apply_that_changes_a_due_job_and_its_calendar_moves_the_job_on(world):
    job = {"name": "job", "cron": "0 12 * * *", "blackouts": ["shut"], "on_blackout": "next"}

    def apply(script, closed):
        calendars = {"shut": {"dates": [closed]}}
        world.admin.apply(ADMIN, {"jobs": [job | {"script": script}], "calendars": calendars})

    apply("true", "2027-06-01")
    world.advance(hours=2)
    apply("false", "2027-06-02")
    assert [run.due_at for run in world.runs()] == [at("12:00")]
    assert world.job().next_run_at == at("12:00") + timedelta(days=1)
