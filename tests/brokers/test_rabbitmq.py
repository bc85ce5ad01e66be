"""`script_type: celery`, with a real RabbitMQ. `RABBITMQ_BIN` names the folder of its programs."""

import os
from pathlib import Path

import pytest
from kombu import Connection, Queue

from tests.support.celery_fleet import running, worker
from tests.support.processes import free_port

PROGRAMS = os.environ.get("RABBITMQ_BIN")

pytestmark = [
    pytest.mark.skipif(not PROGRAMS, reason="RABBITMQ_BIN is not set"),
    pytest.mark.parametrize("service", ["sqlite"], indirect=True),
]


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder, port, mapper_port = tmp_path_factory.mktemp("rabbitmq"), free_port(), str(free_port())
    (folder / "rabbitmq.conf").write_text(
        f"listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n"
    )
    env = {
        "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
        "HOME": folder,
        "LANG": "C.UTF-8",
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": mapper_port,
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        "RABBITMQ_NODENAME": "test@localhost",
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
        "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
        "RABBITMQ_MNESIA_BASE": folder / "data",
        "RABBITMQ_LOG_BASE": folder,
        "RABBITMQ_LOGS": "-",
    }
    # Erlang would otherwise start its port mapper as a daemon, which would outlive the tests.
    mapper = [Path(PROGRAMS, "epmd"), "-d", "-port", mapper_port]
    with (
        running(mapper, folder, env=env, ready="epmd running"),
        running([Path(PROGRAMS, "rabbitmq-server")], folder, env=env, ready="startup complete"),
    ):
        yield f"amqp://guest:guest@127.0.0.1:{port}//"


@pytest.fixture
def channel(broker):
    with Connection(broker) as connection:
        yield connection.channel()


@pytest.fixture
def send(service, broker):
    def send(queue, **variables):
        env = {"CELERY_BROKER_URL": broker, **variables}
        return service.execute("fleet.add", script_type="celery", args=[1, 2], queue=queue, env=env)

    return send


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("priority", {"x-max-priority": 10}),
        ("dead-letter", {"x-dead-letter-exchange": "failed"}),
        ("quorum", {"x-queue-type": "quorum"}),
    ],
)
def test_a_task_reaches_a_queue_that_has_arguments(send, channel, name, arguments):
    queue = Queue(name, queue_arguments=arguments, channel=channel)
    queue.declare()
    assert send(name)["reason"]["code"] == "celery_sent"
    assert queue.get(no_ack=True).headers["task"] == "fleet.add"


def test_a_queue_that_no_worker_has_made_yet_keeps_the_task(send, channel):
    assert send("new")["reason"]["code"] == "celery_sent"
    assert Queue("new", channel=channel).get(no_ack=True).headers["task"] == "fleet.add"


def test_a_task_that_a_full_queue_refuses_is_not_called_sent(send, channel):
    arguments = {"x-max-length": 1, "x-overflow": "reject-publish"}
    Queue("full", queue_arguments=arguments, channel=channel).declare()
    first, second = send("full")["reason"], send("full")["reason"]
    assert (first["code"], second["code"]) == ("celery_sent", "celery_not_sent")
    assert "MessageNacked" in second["detail"]


def test_a_result_comes_back_from_a_worker_with_priorities(send, broker, tmp_path):
    backend = {"CELERY_RESULT_BACKEND": "rpc://"}
    with worker(tmp_path, {"CELERY_BROKER_URL": broker, **backend}, task_queue_max_priority=10):
        assert send(None, **backend)["output"].splitlines()[1:] == ["3 from celery"]


def test_a_wrong_password_or_port_is_explained(send, broker):
    for url in (broker.replace(":guest", ":hunter2"), f"amqp://a:hunter2@127.0.0.1:{free_port()}"):
        run = send("any", CELERY_BROKER_URL=url)
        assert run["reason"]["code"] == "celery_not_sent"
        assert "hunter2" not in str(run)
