"""Real web applications, with jobclock installed from its wheel."""

import os
import signal
import site
import subprocess
import sys
import venv
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx
import pytest

from jobs import Client
from tests.support.processes import free_port, is_alive
from tests.support.waiting import lines_of, wait_for

# The module's name is that of our own package on purpose.
JOBS = """
import os
from jobclock import App

app = App("shop", overlap="allow", reuse_process=True)

def note(*words):
    with open("journal", "a") as journal:
        journal.write(" ".join(map(str, ["RELEASE", *words])) + "\\n")

@app.job(cron="* * * * * *")
def tick():
    note("tick", os.environ["JOB_DUE_AT"])

@app.job
def mail(order):
    CHECK
    note("mail", order)
"""
FASTAPI = """
import os
from contextlib import asynccontextmanager
from fastapi import FastAPI
import jobs

@asynccontextmanager
async def lifespan(_):
    async with jobs.app.running():
        print(os.getpid(), file=open("workers", "a"), flush=True)
        yield

site = FastAPI(lifespan=lifespan)

@site.post("/{order}")
async def order(order: int):
    await jobs.mail.schedule_async(args=[order], delay=0.3)
"""
DJANGO_SETTINGS = """
SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF = "of a test", ["127.0.0.1"], "web"
INSTALLED_APPS = ["django.contrib.contenttypes"]
"""
DJANGO = """
import os
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

site = get_wsgi_application()
import jobs
jobs.app.start()
print(os.getpid(), file=open("workers", "a"), flush=True)

def order(request, order):
    jobs.mail.schedule(args=[order], delay=0.3)
    return HttpResponse()

urlpatterns = [path("<int:order>", order)]
"""
SERVERS = {
    "uvicorn": (
        FASTAPI,
        "pass",
        "web:site --workers 4 --port {port} --timeout-worker-healthcheck 60",
    ),
    "gunicorn": (
        DJANGO,
        "from django.contrib.contenttypes.models import ContentType",
        "web:site --workers 4 --bind 127.0.0.1:{port} --timeout 120",
    ),
}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An environment with the wheel, which borrows all other packages from ours."""
    folder = tmp_path_factory.mktemp("wheel")
    pip, root = [sys.executable, "-m", "pip", "--quiet"], Path(__file__).parents[2]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, root], check=True)
    venv.create(folder / "venv")
    python, (wheel,) = folder / "venv/bin/python", folder.glob("*.whl")
    subprocess.run([*pip, "--python", python, "install", "--no-deps", wheel], check=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return python


class Shop:
    def __init__(self, python, server, folder):
        self._python, self._server, self.folder = python, server, folder
        self._orders = count()
        (folder / "settings.py").write_text(DJANGO_SETTINGS)
        (folder / "web.py").write_text(SERVERS[server][0])

    def write(self, release):
        source = JOBS.replace("RELEASE", release).replace("CHECK", SERVERS[self._server][1])
        (self.folder / "jobs.py").write_text(source)

    @contextmanager
    def serving(self):
        self._port = free_port()
        options = SERVERS[self._server][2].format(port=self._port).split()
        env = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
        command = [self._python, "-m", self._server, *options]
        with subprocess.Popen(command, cwd=self.folder, env=env) as self.process:
            try:
                yield
            finally:
                self.process.terminate()

    def workers(self):
        return [int(pid) for pid in lines_of(self.folder / "workers")]

    def wait_for_workers(self, total):
        wait_for(lambda: len(self.workers()) >= total)

    def order(self):
        """Return the release whose code sent the order's mail."""
        order = next(self._orders)
        httpx.post(f"http://127.0.0.1:{self._port}/{order}", timeout=60).raise_for_status()
        return wait_for(
            lambda: [each for each, *rest in self.journal() if rest == ["mail", str(order)]]
        )

    def journal(self):
        return [line.split() for line in lines_of(self.folder / "journal")]


@pytest.mark.parametrize("server", SERVERS)
def test_each_job_runs_once_while_workers_are_replaced(python, server, tmp_path, monkeypatch):
    monkeypatch.setenv("JOBCLOCK_HOME", str(tmp_path / "home"))
    shop = Shop(python, server, tmp_path)
    shop.write("old")
    with shop.serving():
        shop.wait_for_workers(4)
        assert shop.order() == ["old"]
        # One of these has started the service.
        for total, worker in enumerate(shop.workers(), start=5):
            os.kill(worker, signal.SIGKILL)
            shop.wait_for_workers(total)
            assert shop.order() == ["old"]

        shop.write("newer")
        shop.process.send_signal(signal.SIGHUP)
        shop.wait_for_workers(12)
        wait_for(lambda: not any(map(is_alive, shop.workers()[:8])))
        assert shop.order() == ["newer"]
        with Client() as client:
            assert len(list(client.nodes())) == 1
            ticks = list(client.runs("shop.tick"))
    wait_for(lambda: not processes_in(tmp_path))

    assert set(Counter(tuple(words) for _, *words in shop.journal()).values()) == {1}
    assert {run.status for run in ticks} <= {"succeeded", "running", "queued", "missed"}
    times = sorted(end for run in ticks for end in (run.due_at, run.due_until))
    assert (times[-1] - times[0]).total_seconds() + 1 == sum(run.due_count for run in ticks)


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            found += [link] * (link.readlink() == folder)
    return found
