"""`jobclock doctor` and `jobclock service`."""

import json
import os
import shutil
import socket
import subprocess
import tempfile

import pytest

from tests.support.forking import run_jobclock
from tests.support.marks import on_sqlite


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
