"""A real service on a clock that the test sets: downtime, jumps and changes of the offset."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.marks import on_sqlite
from tests.support.served import set_clock
from tests.support.waiting import lines_of, wait_for

MORNING = datetime(2027, 1, 13, 10, 0, 10, tzinfo=UTC)
EVERY_SECOND = "* * * * * *"


def succeeded(service):
    return service.runs(status="succeeded")


@pytest.fixture
def serve_at(serve, tmp_path):
    def start(time, **options):
        set_clock(tmp_path, time)
        return serve(shifted_clock=True, poll_interval=0.1, **options)

    return start


def test_after_200_minutes_of_downtime_one_run_catches_up(serve_at, tmp_path):
    first = serve_at(MORNING)
    first.add("true", cron="* * * * *")
    first.terminate()
    second = serve_at(MORNING + timedelta(minutes=200))
    wait_for(lambda: succeeded(second))
    assert [(run["status"], run["due_count"]) for run in second.runs()] == [
        ("missed", 199),
        ("succeeded", 1),
    ]
    set_clock(tmp_path, MORNING + timedelta(minutes=201))
    wait_for(lambda: len(succeeded(second)) == 2)


def test_a_jump_of_ten_years_is_one_missed_stretch(serve_at, tmp_path):
    service = serve_at(MORNING)
    service.add("true", cron=EVERY_SECOND)
    wait_for(lambda: succeeded(service))
    set_clock(tmp_path, MORNING.replace(year=2037))
    wait_for(lambda: succeeded(service)[-1]["due_at"].startswith("2037"))
    assert [run["due_count"] for run in service.runs(status="missed")] == [None]
    assert service.runs(status="lost") == []


def test_a_clock_that_steps_back_runs_nothing_twice(serve_at, tmp_path):
    service = serve_at(MORNING, node_timeout=3)
    service.add("echo $JOB_DUE_AT >> due", cron=EVERY_SECOND, overlap="allow")
    wait_for(lambda: len(lines_of(tmp_path / "due")) >= 2)
    set_clock(tmp_path, MORNING - timedelta(hours=1))
    assert service.execute("sleep 300", timeout=1)["status"] == "timed_out"
    wait_for(lambda: "T09:" in service.call("GET", "/nodes")["items"][0]["heartbeat_at"])
    seen = len(lines_of(tmp_path / "due"))
    set_clock(tmp_path, MORNING)
    wait_for(lambda: len(lines_of(tmp_path / "due")) > seen)
    assert len(set(due := lines_of(tmp_path / "due"))) == len(due)


@on_sqlite
def test_a_foreign_write_lock_makes_a_run_late_and_shows_in_readyz(serve_at, tmp_path):
    service = serve_at(MORNING)
    service.add("true", cron="1 10 * * *")
    with closing(sqlite3.connect(tmp_path / "test.db", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        set_clock(tmp_path, MORNING + timedelta(seconds=60))
        wait_for(lambda: "plan" in httpx.get(f"{service.url}/readyz").json().get("detail", ""))
        assert service.runs() == []
    wait_for(lambda: succeeded(service))
    assert [run["due_at"] for run in service.runs()] == ["2027-01-13T10:01:00+00:00"]
    wait_for(lambda: httpx.get(f"{service.url}/readyz").is_success)


@on_sqlite
def test_midnight_in_new_york_follows_the_short_day(serve_at, tmp_path):
    service = serve_at(datetime.fromisoformat("2027-03-13T23:00-05:00"))
    service.add("true", cron="0 0 * * *", timezone="America/New_York")
    set_clock(tmp_path, datetime.fromisoformat("2027-03-14T00:00-05:00"))
    wait_for(lambda: succeeded(service))
    assert service.call("GET", "/jobs/job")["next_run_at"] == "2027-03-15T04:00:00+00:00"


@on_sqlite
def test_an_hourly_interval_survives_a_restart_every_half_hour(serve_at):
    service = serve_at(MORNING)
    first_due = datetime.fromisoformat(service.add("true", every="1h")["next_run_at"])
    for half_hours in (-1, 0, 1, 2):
        service.terminate()
        service = serve_at(first_due + half_hours * timedelta(minutes=30))
        wait_for(lambda s=service, due=half_hours // 2 + 1: len(succeeded(s)) == due)
    due_times = [datetime.fromisoformat(run["due_at"]) for run in service.runs()]
    assert due_times == [first_due, first_due + timedelta(hours=1)]


@on_sqlite
def test_resuming_after_a_week_catches_nothing_up(serve_at, tmp_path):
    service = serve_at(MORNING)
    service.add("true", cron="@hourly", catch_up="all")
    service.call("PATCH", "/jobs/job", {"enabled": False})
    set_clock(tmp_path, MORNING + timedelta(days=7))
    service.call("PATCH", "/jobs/job", {"enabled": True})
    set_clock(tmp_path, MORNING + timedelta(days=7, hours=1))
    wait_for(lambda: succeeded(service))
    assert [run["due_at"] for run in service.runs()] == ["2027-01-20T11:00:00+00:00"]
