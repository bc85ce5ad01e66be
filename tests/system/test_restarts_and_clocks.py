"""Failures that users of other schedulers have reported, against the real process."""

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from jobs.store.db.database import Database
from tests.support.marks import as_root, on_sqlite
from tests.support.processes import children_of, is_alive, resident_bytes
from tests.support.served import set_clock
from tests.support.waiting import lines_of, wait_for
from tests.support.world import corrupt_jobs

MORNING = datetime(2027, 1, 13, 10, 0, 10, tzinfo=UTC)
EVERY_SECOND = "* * * * * *"


@pytest.fixture
def serve_at(serve, tmp_path):
    def start(time, **options):
        set_clock(tmp_path, time)
        return serve(shifted_clock=True, poll_interval=0.1, **options)

    return start


def succeeded(service, job="job"):
    return service.runs(job, status="succeeded")


def start_sleeper(service, **fields):
    """A running run, and the id of a process that its script started."""
    service.add("[ -e slept ] || { touch slept; sleep 60 & echo $!; wait; }", **fields)
    run_id = service.start()
    return run_id, int(wait_for(lambda: service.output(run_id)))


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


def test_kill_9_ends_the_script_and_a_restart_reports_it_lost(serve):
    first = serve(node_timeout=3)
    run_id, sleep = start_sleeper(first)
    first.kill()
    wait_for(lambda: not is_alive(sleep))
    second = serve(node_timeout=3)  # On SQLite, the crash has left its lock file behind.
    lost = second.finished(run_id)
    assert (lost["status"], lost["reason"]["code"], len(lost["attempts"])) == (
        "lost",
        "node_lost",
        1,
    )
    assert second.finished(second.start())["status"] == "succeeded"


def test_what_was_acknowledged_survives_kill_9(serve):
    first = serve(slots=0)
    first.add("echo kept")
    run_id = first.start()
    first.kill()
    assert serve().finished(run_id)["status"] == "succeeded"


@on_sqlite
def test_a_killed_supervisor_loses_its_attempts_and_is_replaced(serve):
    service = serve()
    run_id, sleep = start_sleeper(service)
    (supervisor,) = children_of(service.process.pid)
    os.kill(supervisor, signal.SIGKILL)
    assert service.finished(run_id)["reason"]["code"] == "supervisor_died"
    wait_for(lambda: not is_alive(sleep))
    assert service.finished(service.start())["status"] == "succeeded"


def test_term_lets_short_attempts_finish_and_ends_the_rest_as_lost(serve, tmp_path):
    first = serve(shutdown_grace=60)
    long_run, sleep = start_sleeper(first)
    first.add("echo waiting; until [ -e go ]; do sleep 0.05; done", "short")
    short_run = first.start("short")
    wait_for(lambda: first.output(short_run))
    first.process.terminate()
    wait_for(lambda: first.events("service.draining"))
    assert httpx.get(f"{first.url}/readyz").status_code == 503
    (tmp_path / "go").touch()
    assert first.finished(short_run)["status"] == "succeeded"
    queued = first.start("short")
    assert first.terminate() == 0  # The second TERM ends the grace.
    assert not is_alive(sleep)

    second = serve(slots=0)
    assert (second.run(long_run)["status"], second.run(long_run)["reason"]["code"]) == (
        "lost",
        "shutdown",
    )
    assert second.run(queued)["status"] == "queued"


@as_root
@on_sqlite
def test_as_pid_1_it_leaves_no_zombies_and_reports_true_exit_codes(serve):
    namespace = ["unshare", "--pid", "--fork", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*namespace, "true"]).returncode:
        pytest.skip("needs PID namespaces")
    service = serve(prefix=namespace)
    run = service.execute("(setsid true &); (setsid sleep 0.2 &); exit 7")
    assert run["attempts"][0]["exit_code"] == 7
    (init,) = children_of(service.process.pid)
    wait_for(lambda: [children_of(child) for child in children_of(init)] == [{}])


def test_a_flood_is_cut_with_a_mark_in_flat_memory(serve):
    service = serve()
    service.execute("echo warm")
    processes = [service.process.pid, *children_of(service.process.pid)]
    before = sum(map(resident_bytes, processes))
    run = service.execute("echo first; head -c 1000000000 /dev/zero; echo last; exit 5")
    assert sum(map(resident_bytes, processes)) - before < 40_000_000
    assert run["attempts"][0]["exit_code"] == 5
    assert (
        run["output"].replace("\0", "")
        == "first\n\n[... output cut: 998,951,435 bytes omitted ...]\nlast\n"
    )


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


def test_a_stored_schedule_that_no_longer_parses_pauses_that_job(serve, database_url):
    first = serve()
    first.add("true", "broken", cron="0-59 * * * * *")
    first.add("true", cron=EVERY_SECOND)
    first.terminate()
    with closing(Database(database_url)) as database:
        corrupt_jobs(database, "0-59", "0-99")
    second = serve()
    pause = wait_for(lambda: second.call("GET", "/jobs/broken")["pause"])
    assert "second field" in pause["reason"]["detail"]
    before = len(succeeded(second))
    wait_for(lambda: len(succeeded(second)) > before)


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


@on_sqlite
def test_a_bare_percent_in_a_crontab_is_read_as_cron_reads_it(serve, tmp_path):
    (tmp_path / "my.crontab").write_text('@reboot cat - "+%H:%M"\n@reboot cat%one%two\n')
    service = serve("my.crontab", "--format", "crontab")
    assert [event["line"] for event in service.events("file.warning") if "%" in event["detail"]][
        :1
    ] == [1]
    (run,) = wait_for(lambda: service.call("GET", "/runs", status="succeeded")["items"])
    assert service.output(run["id"]) == "one\ntwo\n"
