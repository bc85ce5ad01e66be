"""A real service that is killed, stopped, flooded with output or restarted on damaged data."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import closing

import httpx
import pytest

from jobs.store.db.database import Database
from tests.support.marks import as_root, on_postgres, on_sqlite
from tests.support.postgres import PostgresServer
from tests.support.processes import children_of, is_alive, resident_bytes
from tests.support.waiting import wait_for
from tests.support.world import corrupt_jobs

EVERY_SECOND = "* * * * * *"


def succeeded(service, job="job"):
    return service.runs(job, status="succeeded")


def start_sleeper(service, **fields):
    """A running run, and the id of a process that its script started."""
    service.add("[ -e slept ] || { touch slept; sleep 60 & echo $!; wait; }", **fields)
    run_id = service.start()
    return run_id, int(wait_for(lambda: service.output(run_id)))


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


@as_root
@on_sqlite
def test_as_pid_1_a_shutdown_ends_even_an_attempt_that_asks_to_survive(serve):
    service = serve(prefix=["unshare", "--pid", "--fork", "--kill-child"])
    run_id, _ = start_sleeper(service, survive_restart=True)
    (init,) = children_of(service.process.pid)
    os.kill(init, signal.SIGTERM)
    service.process.wait()
    assert serve().run(run_id)["reason"]["code"] == "shutdown"


@on_postgres
def test_an_outage_longer_than_the_lease_kills_no_surviving_script(serve, surviving):
    with PostgresServer() as server:
        settings = {"db": server.new_database(), "survival": 15, "node_timeout": 2}
        first = serve(**settings | {"survival": 120})  # However slowly the next one starts.
        script = surviving(first)
        first.kill()
        service = serve(**settings)
        assert service.events("run.adopted")
        serve(node="other", **settings)
        server.stop()
        time.sleep(17)  # This is the outage.
        server.start()
        wait_for(lambda: httpx.get(f"{service.url}/readyz").is_success)
        assert is_alive(script.pid)
        script.finish()
        assert service.finished(script.run_id)["status"] == "succeeded"
