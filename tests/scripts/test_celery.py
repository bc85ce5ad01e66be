"""`script_type: celery`, with a real worker and a real Redis."""

import json
import re
import shutil
from datetime import UTC, datetime

import pytest
from celery import Celery
from redis import Redis

from tests.support.celery_fleet import redis_server, worker
from tests.support.processes import free_port, is_alive
from tests.support.waiting import lines_of, wait_for

pytestmark = [
    pytest.mark.skipif(not shutil.which("redis-server"), reason="Redis is not installed"),
    pytest.mark.parametrize("service", ["sqlite"], indirect=True),
]


def variables_for(port, database=0):
    url = f"redis://127.0.0.1:{port}/{database}"
    return {"CELERY_BROKER_URL": url, "CELERY_RESULT_BACKEND": url}


def until_it_got_far_enough(run_with_timeout, far_enough):
    """On a busy machine, a timeout can strike before the task has been sent."""
    return next(run for run in map(run_with_timeout, (2, 6, 18, 35)) if far_enough(run))


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    port = free_port()
    with redis_server(tmp_path_factory.mktemp("redis"), port):
        yield port


@pytest.fixture(scope="module")
def fleet(redis, tmp_path_factory):
    """The variables with which a job reaches it."""
    with worker(tmp_path_factory.mktemp("fleet"), variables_for(redis)):
        yield variables_for(redis)


@pytest.fixture
def send(service, fleet):
    return lambda task, **fields: service.execute(
        task, **{"script_type": "celery", "env": fleet, **fields}
    )


def test_it_records_the_result_from_the_named_queue(service, fleet, send):
    for name, value in fleet.items():
        service.call("PUT", f"/secrets/{name}", {"value": f"{value}\n"})  # As from a file.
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


def test_a_stop_revokes_the_task(service, fleet, tmp_path):
    service.add("fleet.linger", script_type="celery", args=[str(tmp_path / "pid"), 120], env=fleet)
    run_id = service.start()
    (pid,) = wait_for(lambda: lines_of(tmp_path / "pid"))
    service.call("POST", f"/runs/{run_id}/stop")
    assert service.finished(run_id)["status"] == "stopped"
    wait_for(lambda: not is_alive(pid))


def test_a_timeout_revokes_the_task(send, tmp_path):
    file = tmp_path / "pid"
    run = until_it_got_far_enough(
        lambda timeout: send("fleet.linger", args=[str(file), 120], timeout=timeout),
        lambda run: lines_of(file),
    )
    assert run["status"] == "timed_out"
    wait_for(lambda: not is_alive(lines_of(file)[0]))


def test_a_task_that_timed_out_unheard_does_not_run_when_a_worker_comes(service, redis, tmp_path):
    """A revoke reaches only the workers that are there."""
    env, marker = variables_for(redis, database=1), tmp_path / "pid"
    fields = {"script_type": "celery", "env": env, "args": [str(marker), 0]}
    until_it_got_far_enough(
        lambda timeout: service.execute("fleet.linger", timeout=timeout, **fields),
        lambda run: "fleet.linger[" in run["output"],
    )
    newest = json.loads(Redis("127.0.0.1", redis, db=1).lindex("celery", 0))
    wait_for(lambda: datetime.now(UTC) > datetime.fromisoformat(newest["headers"]["expires"]))
    with worker(tmp_path, env):
        assert service.execute("fleet.add", **fields | {"args": [1]})["status"] == "succeeded"
    assert not marker.exists()


def test_the_wait_for_a_result_outlasts_an_outage_of_the_backend(service, fleet, tmp_path):
    port = free_port()
    env = {**fleet, "CELERY_RESULT_BACKEND": f"redis://127.0.0.1:{port}"}
    with redis_server(tmp_path, port):
        run_id = service.start(
            service.add("far.away", "far", script_type="celery", env=env, queue="far")["id"]
        )
        task_id = wait_for(lambda: re.search(r"\[(.+)\]", service.output(run_id)))[1]
    wait_for(lambda: "could not be read" in service.output(run_id) or service.run(run_id)["reason"])
    with redis_server(tmp_path, port):
        Celery(backend=env["CELERY_RESULT_BACKEND"]).backend.mark_as_done(task_id, 7)
        assert service.finished(run_id)["status"] == "succeeded"


def test_a_revoke_that_cannot_be_sent_is_reported(service, tmp_path):
    port = free_port()
    with redis_server(tmp_path, port):
        fields = {"script_type": "celery", "env": variables_for(port), "stop_grace": 30}
        run_id = service.start(service.add("far.away", "unheard", **fields)["id"])
        wait_for(lambda: service.output(run_id))
    service.call("POST", f"/runs/{run_id}/stop")
    assert service.finished(run_id)["status"] == "stopped"
    assert "could not be revoked" in service.output(run_id)
    assert "Traceback" not in service.output(run_id)


def test_a_result_may_come_back_through_the_broker_or_a_database(service, redis, tmp_path):
    for backend in ("rpc://", f"db+sqlite:///{tmp_path}/results.db"):
        env = {**variables_for(redis, database=2), "CELERY_RESULT_BACKEND": backend}
        with worker(tmp_path, env):
            run = service.execute("fleet.add", script_type="celery", args=[1, 2], env=env)
        assert run["output"].splitlines()[1:] == ["3 from celery"]


def test_a_missing_or_unreachable_broker_is_explained(send):
    assert send("fleet.add", env={})["reason"]["code"] == "no_celery_broker"
    run = send("fleet.add", env={"CELERY_BROKER_URL": f"redis://:hunter2@127.0.0.1:{free_port()}"})
    assert (run["status"], run["reason"]["code"]) == ("failed", "celery_not_sent")
    assert "hunter2" not in str(run)


def test_a_result_that_cannot_be_read_is_not_called_unsent(send):
    run = send("fleet.garble")
    assert (run["status"], run["reason"]["code"]) == ("failed", "celery_no_result")


def test_transport_options_that_are_no_json_object_are_refused_unquoted(send, fleet):
    run = send("fleet.add", env=fleet | {"CELERY_BROKER_TRANSPORT_OPTIONS": "password=hunter2"})
    assert (run["status"], run["reason"]["code"]) == ("failed", "bad_celery_options")
    assert "hunter2" not in str(run)
