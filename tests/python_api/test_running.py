"""`app.running()` with real services."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest

from jobclock import UnavailableError
from tests.support.marks import on_sqlite
from tests.support.processes import children_of, is_alive
from tests.support.served import TOKEN
from tests.support.waiting import lines_of, wait_for

NOTE = """
    @app.job
    def note(word):
        print(word, file=open("notes", "a"), flush=True)
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBCLOCK_HOME", str(tmp_path / "home"))


def services():
    def command(pid):
        with suppress(OSError):
            return Path(f"/proc/{pid}/cmdline").read_text()
        return ""

    return [pid for pid in children_of(os.getpid()) if "child_service" in command(pid)]


def test_one_service_is_shared_started_again_and_ended_by_the_last_to_leave(write_app, tmp_path):
    shop = write_app(NOTE)
    with shop.app.running():
        with shop.app.running():
            (first,) = services()
        shop.note.schedule(args=["before"])
        wait_for(lambda: lines_of(tmp_path / "notes"))
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: not is_alive(first))
        (second,) = wait_for(services)
        shop.note.schedule(args=["after"])
        wait_for(lambda: lines_of(tmp_path / "notes") == ["before", "after"])
    assert not is_alive(second)
    with pytest.raises(UnavailableError):
        shop.note.schedule(args=["too late"])


@on_sqlite
def test_a_service_that_has_the_folder_is_used_and_left_alone(serve, write_app, monkeypatch):
    service = serve()
    monkeypatch.setenv("JOBCLOCK_ADMIN_TOKEN", TOKEN)
    with write_app(NOTE, "guest").app.running():
        assert not services()
    assert service.call("GET", "/jobs/guest.note")


def test_a_service_that_cannot_start_raises(write_app, monkeypatch, capfd):
    monkeypatch.setenv("JOBCLOCK_SLOTS", "many")
    with pytest.raises(UnavailableError, match="did not start"), write_app(NOTE).app.running():
        pass
    assert "JOBCLOCK_SLOTS" in capfd.readouterr().err


def test_a_quick_new_start_with_other_variables_gets_a_new_service(write_app, tmp_path):
    source = """
        import os, time
        @app.job
        def note():
            print(os.environ["PASSWORD"], file=open("notes", "a"), flush=True)
    """
    shop = write_app(source, "quick")
    script = "import quick; quick.app.start()"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PASSWORD": "old"}, check=True)
    with mock.patch.dict(os.environ, PASSWORD="new"), shop.app.running():
        shop.note.schedule()
        assert wait_for(lambda: lines_of(tmp_path / "notes")) == ["new"]
