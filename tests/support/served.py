"""`jobclock serve` as a real process, and short ways to ask it things."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import httpx

from tests.support.forking import ForkedProcess, run_jobclock
from tests.support.waiting import lines_of, wait_for

TOKEN = "test-admin-token"
_SHIFTED_CLOCK = Path(__file__).with_name("shifted_clock.py")
_numbers = count()


class Served:
    """Options in lower case are JOBCLOCK_* settings, and those in upper case plain variables.

    With another `python`, the service and its commands run the jobclock that is installed there.
    `forked` starts them sooner (see forking.py), unless `prefix` or `python` rules that out.
    """

    def __init__(
        self,
        folder,
        database_url,
        *arguments,
        shifted_clock=False,
        forked=False,
        prefix=(),
        python=None,
        **options,
    ):
        self.python = python or sys.executable
        self._is_forked = forked and not (prefix or python)
        self.folder = Path(folder)
        self.log_path = self.folder / f"service-{next(_numbers)}.log"
        options = {
            "home": self.folder / "home",
            "db": database_url,
            "admin_token": TOKEN,
            "port": 0,
            "timezone": "UTC",
            "log_format": "json",
            "shutdown_grace": 0,
            **options,
        }
        self.env = os.environ | {
            name if name.isupper() else f"JOBCLOCK_{name.upper()}": str(value)
            for name, value in options.items()
        }
        if python:
            self.env.pop("PYTHONPATH", None)
        command = [_SHIFTED_CLOCK] if shifted_clock else ["-m", "jobs", "serve"]
        self.process = self._start([*command, *map(str, arguments)], prefix)
        self.url = self.api = None

    def _start(self, command, prefix):
        place = {"cwd": self.folder, "env": self.env}
        if self._is_forked:
            streams = {"stdout": self.log_path, "stderr": self.log_path}
            return ForkedProcess(command, **place, **streams)
        with self.log_path.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen([*prefix, self.python, *command], **place, **streams)

    def wait_until_ready(self):
        wait_for(lambda: self.events("service.ready") or self.process.poll() is not None)
        assert self.process.poll() is None, self.log_path.read_text()
        self.url = self.events("service.ready")[0].get("url")
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60)
        return self

    def events(self, name):
        whole = (line for line in lines_of(self.log_path) if line[:1] + line[-1:] == "{}")
        return [event for event in map(json.loads, whole) if event["event"] == name]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.terminate()
        return self.process.wait()

    def call(self, method, path, body=None, **query):
        response = self.api.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def add(self, script, name="job", **fields):
        return self.call("POST", "/jobs", {"name": name, "script": script, **fields})

    def start(self, job="job", **params):
        """The id of the new run."""
        return self.call("POST", f"/jobs/{job}/runs", {"params": params})["id"]

    def run(self, run_id):
        return self.call("GET", f"/runs/{run_id}")

    def runs(self, job="job", **filters):
        """Oldest first."""
        return self.call("GET", "/runs", job=job, limit=1000, **filters)["items"][::-1]

    def output(self, run_id, **query):
        return self.api.get(f"/runs/{run_id}/output", params=query).raise_for_status().text

    def finished(self, run_id):
        return wait_for(lambda: (run := self.run(run_id))["finished_at"] and run)

    def execute(self, script, name=None, **fields):
        """Create a job and run it. Returns the finished run, with its `output`."""
        run = self.finished(
            self.start(self.add(script, name or f"job-{next(_numbers)}", **fields)["id"])
        )
        return {**run, "output": self.output(run["id"])}

    def cli(self, *arguments, stdin=None, **variables):
        """Run a command against this service."""
        env = self.env | {"JOBCLOCK_URL": self.url or "", "JOBCLOCK_TOKEN": TOKEN, **variables}
        if self._is_forked:
            return run_jobclock(*arguments, stdin=stdin, env=env, cwd=self.folder)
        command = [self.python, "-m", "jobs", *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, env=env, cwd=self.folder, capture_output=True, text=True
        )


def set_clock(folder, time):
    """Move the clock of the `shifted_clock` services in `folder`. It runs on from there."""
    draft = Path(folder, "clock.new")
    draft.write_text(str((time - datetime.now(UTC)).total_seconds()))
    draft.replace(Path(folder, "clock"))
