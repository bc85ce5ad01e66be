"""Each kind of concern appears when it should, names its cause, and goes when that is over."""

from jobs.messages import verbatim
from jobs.model.attention import AttentionQuery
from jobs.model.queries import JobQuery
from jobs.model.run import Status
from jobs.service.duties.check_jobs import JobChecker
from jobs.store.alerts import channels, outbox
from jobs.store.queue import rescue
from tests.support.world import ADMIN, corrupt_jobs

BROKE = verbatim("It broke.")


def attention(world, **query):
    world.heartbeat.step()
    return world.admin.overview.attention(ADMIN, AttentionQuery(**query))


def concerns(world):
    """Each concern's kind, subject and the code of its reason."""
    return [
        (group.kind, each.subject, each.reason.code)
        for group in attention(world).concerns
        for each in group.items
    ]


def execute(world, job="job", status=Status.SUCCEEDED, seconds=0):
    run = world.start(job)
    (claim,) = world.claim()
    world.begin(claim)
    world.advance(seconds=seconds)
    world.finish(claim, status, None if status is Status.SUCCEEDED else BROKE)
    return run.id


def jobs_in(world, state):
    return [job.name for job in world.admin.jobs.page(ADMIN, JobQuery(state=state)).items]


def test_all_is_well_while_jobs_run_and_wait_briefly(world):
    world.add(every="1h")
    world.add("other")
    execute(world)
    world.start("other")
    world.advance(seconds=59)
    found = attention(world)
    assert (found.severity, found.concerns, found.jobs, found.nodes) == ("ok", [], 2, 1)


def test_a_job_fails_until_it_succeeds_or_is_paused_and_a_stop_does_not_hide_it(world):
    world.add()
    execute(world, status=Status.FAILED)
    last = execute(world, status=Status.TIMED_OUT)
    world.admin.runs.stop(ADMIN, world.start().id)
    found = attention(world)
    (failure,) = found.concerns[0].items
    assert (found.severity, failure.run_id) == ("problem", last)
    assert failure.reason.detail == "It has failed 2 times in a row. It broke."
    assert jobs_in(world, "failing") == ["job"]

    world.advance(seconds=1)
    world.admin.jobs.pause(ADMIN, "job", {})
    world.advance(seconds=1)
    world.admin.runs.stop(ADMIN, world.start().id)
    assert (concerns(world), jobs_in(world, "failing")) == ([], [])
    execute(world, status=Status.FAILED, seconds=1)
    assert concerns(world) == [("failing", "job", "failed_in_a_row")]
    execute(world)
    assert concerns(world) == []


def test_the_total_counts_those_that_are_not_listed(world):
    for name in "abc":
        world.add(name)
        execute(world, name, Status.FAILED)
    (failing,) = attention(world, limit=2).concerns
    assert (failing.total, [each.subject for each in failing.items]) == (3, ["c", "b"])
    assert attention(world, kind="late").concerns == []


def test_a_missed_time_counts_until_the_job_has_run(world):
    world.add(cron="0 * * * *", catch_up="none")
    world.advance(minutes=90)
    assert concerns(world) == [("late", "job", "not_planned")]
    world.plan()
    assert concerns(world) == [("missed", "job", "service_down")]
    execute(world)
    assert concerns(world) == []


def test_a_run_that_no_node_takes_is_stuck_and_one_that_waits_its_turn_is_late(world):
    world.add("gpu", target="gpu")
    world.add("plain")
    world.start("gpu")
    world.start("plain")
    world.advance(seconds=61)
    assert concerns(world) == [
        ("stuck", "gpu", "waiting_for_node"),
        ("late", "plain", "about_to_start"),
    ]
    world.admin.cluster.drain(ADMIN, "one")
    assert [each[:2] for each in concerns(world)] == [("stuck", "gpu"), ("stuck", "plain")]


def test_a_rerun_is_not_late_for_its_old_due_time(world):
    world.add()
    first = execute(world)
    world.advance(days=1)
    world.admin.runs.rerun(ADMIN, first)
    assert concerns(world) == []


def test_a_run_whose_later_tasks_wait_for_a_pool_is_stuck(world):
    world.admin.cluster.put_pool(ADMIN, "db", {"limit": 1})
    world.add(tasks=2, pool="db")
    world.start()
    (claim,) = world.claim()
    world.begin(claim)
    world.advance(minutes=5)
    world.admin.cluster.put_pool(ADMIN, "db", {"limit": 0})
    world.finish(claim)
    assert concerns(world) == []
    world.advance(seconds=61)
    assert concerns(world) == [("stuck", "job", "waiting_for_pool")]


def test_a_wait_for_a_retry_shows_the_failure_and_is_no_part_of_a_slow_run(world):
    world.add(retry={"attempts": 2, "delay": "1h", "max_delay": "1h"})
    execute(world)
    execute(world, status=Status.FAILED)
    world.advance(minutes=10)
    found = attention(world)
    ((retry,),) = [group.items for group in found.concerns]
    assert (found.severity, found.concerns[0].kind) == ("warning", "retrying")
    assert retry.reason.detail.startswith("It broke. Attempt 2 starts at ")
    world.advance(hours=1)
    world.begin(*world.claim())
    assert concerns(world) == []


def test_a_run_is_slow_against_its_limit_or_its_past_or_once_it_blocks_its_job(world):
    world.add("limited", alerts={"longer_than": "10m"})
    world.add("usual")
    for name in ("limited", "usual"):
        execute(world, name)
    world.sql("UPDATE job_health SET usual_seconds = 20.0")
    world.add("first", cron="* * * * *")
    for name in ("limited", "usual", "first"):
        world.start(name)
        world.begin(*world.claim())
    world.plan(seconds=60)
    assert concerns(world) == []
    world.plan(seconds=60)
    assert concerns(world) == [("slow", "usual", "slow_against_usual")]
    for _minute in range(9):
        world.plan(seconds=60)
    assert {each[1:] for each in concerns(world)} == {
        ("limited", "slow_past_limit"),
        ("usual", "slow_against_usual"),
        ("first", "slow_and_blocking"),
    }


def test_a_silent_node_is_lost_before_and_after_its_rescue_until_it_returns(world):
    world.join("two")
    world.advance(minutes=5)
    expected = [("lost_node", "two", "alert_node_lost")]
    assert (concerns(world), attention(world).nodes) == (expected, 1)
    with world.store.write() as tx:
        assert rescue.give_up_nodes(tx, silent_since=world.now) == ["two"]
    assert concerns(world) == expected
    world.join("two")
    assert concerns(world) == []


def test_alerts_are_undelivered_from_a_failed_try_until_the_channel_works(world):
    world.add_channel()
    world.add()
    execute(world, status=Status.FAILED)
    execute(world)
    assert concerns(world) == []
    for wait in ({"minutes": 1}, {"days": 2}):
        world.advance(**wait)
        with world.store.write() as tx:
            outbox.mark_failed(tx, [1, 2], verbatim("Refused."), world.now)
        ((undelivered,),) = [group.items for group in attention(world).concerns]
        assert undelivered.reason.detail == "2 alerts have not arrived. Refused."
    assert {alert.delivery for alert in world.alerts()} == {"abandoned"}
    with world.store.write() as tx:
        channels.note_try(tx, "ops", None)
    assert concerns(world) == []


def test_unreadable_jobs_and_calendars_are_listed_until_they_are_mended(world):
    world.add()
    world.add("sound")
    world.admin.calendars.put(ADMIN, "closed", {"dates": ["2027-12-25"]})
    world.sql("UPDATE calendars SET entries = '{'")
    world.sql("UPDATE job_versions SET definition = '{' WHERE name = 'job'")
    JobChecker(world.store).step()
    assert concerns(world) == [
        ("unreadable", "closed", "unreadable_calendar"),
        ("unreadable", "job", "unreadable_job"),
    ]
    assert jobs_in(world, "unreadable") == ["job"]
    world.admin.apply(ADMIN, {"jobs": [{"name": "job", "script": "true"}]})
    world.admin.calendars.put(ADMIN, "closed", {"dates": ["2027-12-25"]})
    assert concerns(world) == []


def test_a_job_that_the_service_paused_for_a_fault_is_listed(world):
    world.add(cron="* * * * *", timezone="Asia/Tokyo")
    corrupt_jobs(world.store, "Asia/Tokyo", "Asia/Nowhere")
    world.plan(minutes=1)
    assert concerns(world) == [("unreadable", "job", "broken_schedule")]


def test_an_alert_for_a_channel_that_does_not_exist_is_undelivered(world):
    world.add_channel()
    world.add()
    execute(world, status=Status.FAILED)
    world.sql("DELETE FROM channels")
    with world.store.write() as tx:
        outbox.mark_failed(tx, [1], verbatim("No such channel."), world.now)
    assert ("undelivered", "ops", "alerts_undelivered") in concerns(world)
