"""A real Celery worker with a few tasks, and the servers that it needs."""

import subprocess
import sys
from contextlib import contextmanager
from uuid import uuid4

from tests.support.waiting import wait_for

FLEET = """
import os, pathlib, time
from celery import Celery

app = Celery()

class OutOfStock(Exception):
    pass

@app.task(bind=True)
def add(self, a, b=0):
    return f"{a + b} from {self.request.delivery_info['routing_key']}"

@app.task
def explode():
    raise OutOfStock("no sundials")

@app.task(bind=True, ignore_result=True)
def garble(self):
    app.backend.set(app.backend.get_key_for_task(self.request.id), b"not JSON")

@app.task
def linger(path, seconds):
    pathlib.Path(path).write_text(str(os.getpid()))
    time.sleep(seconds)
"""


@contextmanager
def running(command, folder, *, env=None, ready):
    log = folder / f"{uuid4()}.log"
    with (
        log.open("w") as written,
        subprocess.Popen(command, cwd=folder, env=env, stdout=written, stderr=written) as process,
    ):
        try:
            # RabbitMQ needs most of a minute to boot on a busy machine.
            wait_for(lambda: ready in log.read_text(), seconds=200)
            yield
        finally:
            process.terminate()


def redis_server(folder, port):
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return running(command, folder, ready="Ready to accept")


def worker(folder, env, **settings):
    (folder / "fleet.py").write_text(f"{FLEET}\napp.conf.update({settings!r})")
    command = [sys.executable, "-m", "celery", "-A", "fleet", "worker", "-c", "1", "-l", "info"]
    command += ["-Q", "celery,reports", "--without-mingle", "--without-gossip"]
    return running(command, folder, env=env, ready=" ready.")
