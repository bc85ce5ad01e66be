"""What Docker and Kubernetes do to a service: its variables, its volume, PID 1 and the probe."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from jobs.errors import InvalidInputError, SetupError
from jobs.home import ADMIN_TOKEN, DATABASE, Home
from jobs.settings import Settings
from tests.support.marks import as_root, on_sqlite
from tests.support.processes import children_of, free_port
from tests.support.served import Served
from tests.support.waiting import wait_for

DOCKERFILE = Path(__file__).parents[2] / "Dockerfile"
NOBODY = 65534
LINKS = {
    "JOBCLOCK_PORT": "tcp://10.0.0.1:8080",
    "JOBCLOCK_PORT_8080_TCP": "tcp://10.0.0.1:8080",
    "JOBCLOCK_PORT_8080_TCP_ADDR": "10.0.0.1",
    "JOBCLOCK_SERVICE_HOST": "10.0.0.1",
    "JOBCLOCK_SERVICE_PORT": "80",
    "JOBCLOCK_DB_PORT": "tcp://10.0.0.2:5432",
    "JOBCLOCK_NAME": "/web/jobclock",
    "JOBCLOCK_ENV_JOBCLOCK_SLOTS": "1",
}


def test_the_variables_of_a_link_change_no_setting(monkeypatch):
    plain = Settings.load()
    for name, value in LINKS.items():
        monkeypatch.setenv(name, value)
    assert Settings.load() == plain
    for wrong in ("http://10.0.0.1:8080", "70000"):
        monkeypatch.setenv("JOBCLOCK_PORT", wrong)
        with pytest.raises(InvalidInputError, match="JOBCLOCK_PORT"):
            Settings.load()


@on_sqlite
def test_the_health_check_finds_any_port_and_uses_no_proxy(serve, tmp_path):
    service = serve("--port", 0, port=LINKS["JOBCLOCK_PORT"], db="")
    assert [event["code"] for event in service.events("setting.ignored")] == ["port_is_link"]
    assert stat.S_IMODE((tmp_path / "home" / DATABASE).stat().st_mode) == 0o600

    _, *arguments = json.loads(re.search(r"HEALTHCHECK .*CMD (.*)", DOCKERFILE.read_text())[1])
    proxy = {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}

    def check():
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=service.env | proxy, capture_output=True).returncode

    assert check() == 0
    service.kill()
    assert check() == 1


@contextmanager
def as_nobody_in_a_volume(owner, mode):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, owner, os.getegid())
        Path(folder).chmod(mode)
        os.seteuid(NOBODY)
        try:
            yield Home(Path(folder))
        finally:
            os.seteuid(0)


@as_root
@pytest.mark.parametrize(("mode", "is_warned_of"), [(0o2775, False), (0o777, True)])
def test_a_data_folder_may_be_roots(mode, is_warned_of):
    with as_nobody_in_a_volume(0, mode) as home:
        home.create()
        assert home.key(ADMIN_TOKEN) == home.read(ADMIN_TOKEN)
        assert bool(home.warning()) == is_warned_of


@as_root
def test_a_data_folder_of_another_user_is_refused():
    with as_nobody_in_a_volume(1, 0o777) as home, pytest.raises(SetupError, match="JOBCLOCK_HOME"):
        home.create()


@as_root
def test_term_ends_pid_1_while_it_still_imports(tmp_path):
    namespace = ["unshare", "--pid", "--fork", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*namespace, "true"]).returncode:
        pytest.skip("needs PID namespaces")
    # `python -m` looks in its folder first, so this stands in for the first slow import.
    (tmp_path / "typer.py").write_text("import time; open('importing', 'w'); time.sleep(600)")
    service = Served(tmp_path, "", prefix=namespace)
    try:
        wait_for((tmp_path / "importing").exists)
        (init,) = children_of(service.process.pid)
        os.kill(init, signal.SIGTERM)
        assert wait_for(service.process.poll) == 128 + signal.SIGTERM
    finally:
        service.kill()


def test_a_hup_during_the_start_is_followed_afterwards(tmp_path):
    file = tmp_path / "jobs.yaml"
    os.mkfifo(file)
    service = Served(tmp_path, "", file, forked=True)
    try:
        with file.open("w") as pipe:  # This returns once the service is reading.
            file.unlink()
            file.write_text("jobs: [{name: new, script: 'true'}]")
            service.process.send_signal(signal.SIGHUP)
            pipe.write("jobs: []")
        service.wait_until_ready()
        wait_for(lambda: service.call("GET", "/jobs")["items"])
    finally:
        service.kill()
