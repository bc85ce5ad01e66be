"""External jobs: which due time a ping counts for, and what becomes of one with no ping."""

from datetime import datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from jobs.admin.admin import Admin
from jobs.model.attention import AttentionQuery
from jobs.model.queries import OutputQuery, WhyQuery
from jobs.service.duties.await_pings import PingWaiter
from jobs.store.queue import rescue
from jobs.web.site import create_site
from tests.support.teams import refusal_of
from tests.support.world import ADMIN

MINUTE = timedelta(minutes=1)


class External:
    """It is due at each full hour. The world begins 30 seconds after one."""

    def __init__(self, world, **settings):
        self.world = world
        # With this timeout, the node counts as present although the test takes no heartbeats.
        self.settings = world.settings.model_copy(
            update={"node_timeout": timedelta(days=9), **settings}
        )
        self.admin = Admin(world.store, self.settings, world.admin.vault)
        self.client = TestClient(create_site(self.admin, dict))
        world.add(script=None, script_type="external", cron="0 * * * *", grace="10m")
        self.url = world.admin.hooks.create(ADMIN, "job", {}, base_url="").url

    def ping(self, ending="", method="POST", **options):
        return self.client.request(method, self.url + ending, **options)

    def wait_until(self, time):
        hour, minute, second = map(int, f"{time}:0".split(":")[:3])
        self.world.now = self.world.now.replace(hour=hour, minute=minute, second=second)
        self.world.plan()
        while PingWaiter(self.world.store, self.settings).step() == 0:
            pass


@pytest.fixture
def job(world):
    return External(world)


@pytest.mark.parametrize(
    ("ending", "method", "story", "exit_code"),
    [
        ("", "HEAD", "succeeded", None),
        ("", "GET", "succeeded", None),
        ("/0", "POST", "succeeded", 0),
        ("/255", "GET", "failed:exit_code", 255),
        ("/fail?rid=1", "POST", "failed:failure_pinged", None),
    ],
)
def test_the_pings_of_healthchecks(world, job, ending, method, story, exit_code):
    job.wait_until("11:00")
    assert (world.story(), world.claim()) == (["queued:waiting_for_ping"], [])
    answer = job.ping(ending, method)
    assert answer.status_code == 200
    assert method == "HEAD" or answer.text == "OK"
    assert (world.story(), world.runs()[0].attempts[0].exit_code) == ([story], exit_code)


def test_a_start_gives_the_duration_and_both_bodies_are_the_output(world, job):
    world.add("follower", after=["job"])
    job.wait_until("11:00")
    job.wait_until("11:08")
    for body in ("started\n", ""):  # curl sends it again.
        job.ping("/start", content=body)
    job.wait_until("11:15")
    assert world.story() == ["running"]
    assert [job.ping(ending).status_code for ending in ("/256", "/done", "/-1")] == [404] * 3
    job.ping(content="done\n")
    (run,) = world.runs()
    assert run.finished_at - run.started_at == 7 * MINUTE
    assert world.admin.runs.output(ADMIN, run.id, OutputQuery()).read() == b"started\ndone\n"
    assert len(world.runs("follower")) == 1


def test_a_due_time_without_a_ping_fails_and_a_late_ping_recovers(world, job):
    world.add_channel()
    job.wait_until("11:00")
    job.wait_until("11:09")
    assert job.admin.overview.attention(ADMIN, AttentionQuery()).concerns == []
    job.wait_until("11:10")
    assert "No ping came" in world.admin.why(ADMIN, "job", WhyQuery()).detail
    job.ping()
    job.wait_until("12:00")
    job.ping("/start")
    job.wait_until("12:11")
    assert world.story() == ["failed:no_ping", "succeeded", "failed:no_last_ping"]
    assert [run.trigger for run in world.runs()] == ["schedule", "ping", "schedule"]
    assert [each.kind for each in world.alerts()] == ["failing", "recovered", "failing"]


@pytest.mark.parametrize("time", ["10:59:45", "11:00:00"])
def test_a_ping_that_is_ahead_of_the_planner_counts_for_its_due_time(world, job, time):
    world.now = datetime.fromisoformat(f"2027-01-13T{time}Z")
    job.ping()
    job.wait_until("11:00:30")
    job.wait_until("11:30")
    assert [(run.status, f"{run.due_at:%X}") for run in world.runs()] == [("succeeded", "11:00:00")]


def test_a_ping_cannot_hide_the_due_time_before_it(world, job):
    world.admin.jobs.update(ADMIN, "job", {"grace": "5h"})
    for time in ("11:00", "12:00"):
        job.wait_until(time)
    job.ping()
    assert (world.story(), world.job().last_status) == (
        ["failed:no_ping", "succeeded"],
        "succeeded",
    )


@pytest.mark.parametrize("restarts", [True, False])
def test_no_ping_is_no_failure_if_the_service_was_away(world, job, restarts):
    job.wait_until("11:00")
    with world.store.write() as tx:
        rescue.give_up_all_nodes(tx)
    world.advance(minutes=5 if restarts else -1)
    heartbeat = world.join("one", node_timeout=MINUTE)
    world.advance(minutes=0 if restarts else 6)
    heartbeat.step()
    job.wait_until("11:10")
    assert world.story() == ["missed:ping_may_be_lost"]
    assert world.admin.why(ADMIN, "job", WhyQuery()).code == "why_may_have_run"


def test_the_times_of_a_long_outage_are_not_said_to_have_been_left_out(world, job):
    world.add_channel()
    job.wait_until("14:05")
    assert world.story() == ["missed:ping_may_be_lost", "queued:waiting_for_ping"]
    assert [each.headline.code for each in world.alerts()] == ["alert_may_have_run"]


def test_it_can_be_paused_and_stopped_but_not_started(world, job):
    job.wait_until("11:00")
    world.admin.jobs.pause(ADMIN, "job", {})
    job.ping("/start")
    world.admin.runs.stop_all(ADMIN, "job")
    assert [run.status for run in world.runs()] == ["skipped", "stopped"]
    admin = world.admin
    for act, target, data in (
        (admin.runs.start, "job", {}),
        (admin.runs.rerun, 1, {}),
        (admin.calls.schedule, "job", {}),
        (admin.backfills.start, "job", {"since": "2027-01-01"}),
    ):
        assert refusal_of(act, ADMIN, target, data) == (409, "runs_elsewhere")


def test_a_body_past_the_cap_keeps_its_head_and_tail(world):
    job = External(world, output_limit=1024)
    job.ping("/start", content="a" * 100)
    job.ping(content="b" * 2000 + "end")
    output = world.admin.runs.output(ADMIN, 1, OutputQuery()).read().decode()
    assert output.split("\n") == [
        "a" * 100 + "b" * 412,
        "[... output cut: 1,079 bytes omitted ...]",
        "b" * 509 + "end",
    ]
