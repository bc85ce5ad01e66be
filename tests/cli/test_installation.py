"""`jobclock doctor` and `jobclock service`."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, suppress

import pytest
from sqlalchemy import text

from jobs.store.db.database import Database
from tests.support.forking import run_jobclock
from tests.support.marks import on_postgres, on_sqlite
from tests.support.waiting import wait_for


def jobclock(folder, *arguments, **variables):
    env = os.environ | {"JOBCLOCK_HOME": str(folder / "home"), **variables}
    return run_jobclock(*arguments, env=env, cwd=folder)


def complaints(result):
    return {
        each["check"]: each["code"]
        for each in json.loads(result.stdout)
        if each["level"] == "error"
    }


def test_doctor_names_each_job_that_cannot_run(serve):
    service = serve()
    service.add("true", "fine")
    assert service.cli("doctor").returncode == 0
    obstacles = {
        "unknown_script_type": {"script_type": "groovy"},
        "unknown_user": {"user": "no-such-user"},
        "secret_not_found": {"secrets": ["KEY"]},
        "doctor_no_node": {"target": "gpu"},
        "doctor_no_workdir": {"workdir": "/no/such/folder"},
        "doctor_no_program": {"env": {"SHELL": "/no/such/shell"}},
    }
    for code, fields in obstacles.items():
        service.add("true", code, **fields)
    result = service.cli("doctor", "--json", JOBCLOCK_INTERPRETERS="ruby=/no/such/ruby")
    assert result.returncode == 1
    assert complaints(result) == {"interpreter ruby": "doctor_no_program"} | {
        f"job {code}": code for code in obstacles
    }


@on_sqlite
def test_doctor_finds_a_damaged_file(world, tmp_path, database_url):
    world.add(script="x" * 100_000)
    world.store.close()
    with (tmp_path / "test.db").open("r+b") as file:
        file.seek(-8192, os.SEEK_END)
        file.write(b"\xff" * 8192)
    assert complaints(jobclock(tmp_path, "doctor", "--json", "--db", database_url)) == {
        "database": "doctor_damaged"
    }


def test_doctor_creates_nothing(tmp_path):
    assert jobclock(tmp_path, "doctor").returncode == 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_the_unit_is_valid_fits_the_drain_and_holds_no_secret(tmp_path):
    settings = {"JOBCLOCK_SHUTDOWN_GRACE": "10m", "JOBCLOCK_SECRET_KEY": "hunter2"}
    result = jobclock(tmp_path, "service", "100% $odd.yaml", "--slots", "4", **settings)
    assert '"serve" "100%% $$odd.yaml" "--slots" "4"' in result.stdout
    assert "TimeoutStopSec=660" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr
    (tmp_path / "jobclock.service").write_text(result.stdout)
    verdict = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "jobclock.service"], capture_output=True, text=True
    )
    assert verdict.returncode == 0
    assert "jobclock" not in verdict.stderr


SECRETS = {
    "JOBCLOCK_PING_URL": "https://ping.example/hunter2",
    "JOBCLOCK_SECRET_KEY": 'hunter2 "$HOME" `id` \\ %h\nit\'s',
    "JOBCLOCK_OF_A_PLUGIN": "hunter2",
    "PGPASSWORD": "hunter2",
    "https_proxy": "me:hunter2@proxy.example:3128",
}
KEPT = {
    "TZ": "Asia/Tokyo",
    "REQUESTS_CA_BUNDLE": "/etc/ours.pem",
    "LC_TIME": "C",
    "PGSSLROOTCERT": "/etc/db.pem",
    "HTTP_PROXY": "http://proxy.example:3128",
}


def test_secrets_go_to_the_environment_file_and_other_variables_to_the_unit(tmp_path):
    db = "postgresql://me:hunter2@db.example/jobs"
    arguments = ["service", "jobs.yaml", "--db", db, "--slots", "4"]
    variables = SECRETS | KEPT | {"JOBCLOCK_TOKEN": "hunter2", "OTHER": "hunter2"}
    unit = jobclock(tmp_path, *arguments, **variables)
    assert "hunter2" not in unit.stdout + unit.stderr
    assert '"serve" "jobs.yaml" "--slots" "4"\n' in unit.stdout
    assert "EnvironmentFile=/etc/default/jobclock" in unit.stdout
    assert all(f'Environment="{name}={value}"' in unit.stdout for name, value in KEPT.items())
    assert all(name in unit.stderr for name in [*SECRETS, "JOBCLOCK_DB"])

    file = jobclock(tmp_path, *arguments, "--secrets", **variables).stdout
    read = subprocess.check_output(["/bin/sh", "-ac", f"{file}/usr/bin/env -0"], env={}, text=True)
    found = dict(each.split("=", 1) for each in read.split("\0") if "hunter2" in each)
    assert found == SECRETS | {"JOBCLOCK_DB": db}


@pytest.mark.parametrize(
    ("arguments", "is_shown"),
    [
        (["--db=postgresql://db.example/jobs?password=hunter2"], False),
        (["--", "--db", "postgresql://me:hunter2@a.example:1,b.example:2/jobs"], False),
        (["--db", "postgresql://hunter2@db.example/jobs"], True),
    ],
)
def test_a_database_url_stays_in_the_unit_unless_it_has_a_password(tmp_path, arguments, is_shown):
    result = jobclock(tmp_path, "service", *arguments)
    assert (result.returncode, "hunter2" in result.stdout) == (0, is_shown)


@on_postgres
def test_the_watchdog_is_pinged_while_a_reload_waits_for_a_lock(serve, tmp_path, database_url):
    file = tmp_path / "jobs.yaml"
    file.write_text("jobs: []")
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(f"{folder}/notify")
        service = serve(file, NOTIFY_SOCKET=f"{folder}/notify")
        file.write_text("jobs: [{name: new, script: 'true'}]")
        with closing(Database(database_url)) as database, database.write() as tx:
            tx.execute(text("LOCK TABLE audit"))
            service.process.send_signal(signal.SIGHUP)
            waiting = text(
                "SELECT 1 FROM pg_locks WHERE relation = 'audit'::regclass AND NOT granted"
            )
            wait_for(lambda: tx.execute(waiting).first())
            with suppress(BlockingIOError):
                while systemd.recv(64, socket.MSG_DONTWAIT):
                    pass
            systemd.settimeout(40)
            assert systemd.recv(64) == b"WATCHDOG=1"
    wait_for(lambda: service.call("GET", "/jobs")["items"])


@on_sqlite
def test_the_service_tells_systemd_how_it_is(serve):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        systemd.bind(f"{folder}/notify")
        service = serve(NOTIFY_SOCKET=f"{folder}/notify")
        assert [systemd.recv(64), systemd.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
        service.process.terminate()
        assert b"STOPPING=1" in iter(lambda: systemd.recv(64), None)
