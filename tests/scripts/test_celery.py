"""`script_type: celery`, with a real worker and a real Redis."""

import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.processes import free_port, is_alive
from tests.support.waiting import lines_of, wait_for

pytestmark = [
    pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed"),
    pytest.mark.parametrize("service", ["sqlite"], indirect=True),
]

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


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """The variables with which a job reaches it."""
    folder, port = tmp_path_factory.mktemp("fleet"), free_port()
    (folder / "fleet.py").write_text(FLEET)
    env = dict.fromkeys(["CELERY_BROKER_URL", "CELERY_RESULT_BACKEND"], f"redis://127.0.0.1:{port}")
    redis = [shutil.which("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    worker = [sys.executable, "-m", "celery", "-A", "fleet", "worker", "-c", "1", "-l", "info"]
    worker += ["-Q", "celery,reports", "--without-mingle", "--without-gossip"]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for command, ready in ((redis, "Ready to accept"), (worker, " ready.")):
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            wait_for(lambda ready=ready: ready in (folder / "log").read_text())
        yield env


@pytest.fixture
def send(service, fleet):
    return lambda task, **fields: service.execute(
        task, **{"script_type": "celery", "env": fleet, **fields}
    )


def test_it_records_the_result_from_the_named_queue(service, fleet, send):
    for name, value in fleet.items():
        service.call("PUT", f"/secrets/{name}", {"value": value})
    run = send("fleet.add\n", args=[2], kwargs={"b": 3}, queue="reports", env={}, secrets=[*fleet])
    assert (run["status"], run["reason"]) == ("succeeded", None)
    assert run["output"].splitlines()[1:] == ["5 from reports"]


def test_it_records_the_remote_error_and_its_traceback(send):
    run = send("fleet.explode")
    assert (run["status"], run["reason"]["code"]) == ("failed", "celery_failed")
    assert run["reason"]["detail"].endswith("OutOfStock: no sundials")
    assert 'raise OutOfStock("no sundials")' in run["output"]
    assert "NotRegistered" in send("fleet.unheard_of")["reason"]["detail"]


def test_without_a_backend_the_record_says_sent(send, fleet, tmp_path):
    broker = {"CELERY_BROKER_URL": fleet["CELERY_BROKER_URL"]}
    run = send("fleet.linger", args=[str(tmp_path / "pid"), 0], env=broker)
    assert (run["status"], run["reason"]["code"]) == ("succeeded", "celery_sent")
    wait_for((tmp_path / "pid").exists)


@pytest.mark.parametrize(("ending", "timeout"), [("stopped", None), ("timed_out", 10)])
def test_the_task_is_revoked_when_the_attempt_is_ended(service, fleet, tmp_path, ending, timeout):
    fields = {"args": [str(tmp_path / "pid"), 120], "env": fleet, "timeout": timeout}
    service.add("fleet.linger", ending, script_type="celery", **fields)
    run_id = service.start(ending)
    (pid,) = wait_for(lambda: lines_of(tmp_path / "pid"))
    if not timeout:
        service.call("POST", f"/runs/{run_id}/stop")
    assert service.finished(run_id)["status"] == ending
    wait_for(lambda: not is_alive(pid))


def test_a_missing_or_unreachable_broker_is_explained(send):
    assert send("fleet.add", env={})["reason"]["code"] == "no_celery_broker"
    run = send("fleet.add", env={"CELERY_BROKER_URL": f"redis://:hunter2@127.0.0.1:{free_port()}"})
    assert (run["status"], run["reason"]["code"]) == ("failed", "celery_not_sent")
    assert "hunter2" not in str(run)


def test_a_result_that_cannot_be_read_is_not_called_unsent(send):
    run = send("fleet.garble")
    assert (run["status"], run["reason"]["code"]) == ("failed", "celery_no_result")
