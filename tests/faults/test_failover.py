"""A real server that lacks the last commits takes the primary's place under a running node."""

import socket
from contextlib import ExitStack, closing
from datetime import datetime

import pytest

from tests.support.postgres import PostgresServer
from tests.support.processes import is_alive
from tests.support.served import Served
from tests.support.waiting import lines_of, wait_for

UNTIL_TOLD = "echo $$ > $JOB_NAME.pid; until [ -e go ]; do sleep 0.05; done; echo $JOB_NAME"


class PromotedReplica:
    def __init__(self, primary, stack):
        self._primary = primary
        self._replica = stack.enter_context(PostgresServer(replica_of=primary))
        self.ports = [primary.port, self._replica.port]

    def fall_behind(self):
        self._replica.catch_up_with(self._primary)
        self._replica.stop_following()

    def take_over(self):
        self._primary.stop()
        self._replica.promote()


class OlderBaseBackup:
    def __init__(self, primary, stack):
        self._primary, self._stack = primary, stack
        self.ports = [primary.port]

    def fall_behind(self):
        self._backup = self._stack.enter_context(closing(PostgresServer(backup_of=self._primary)))

    def take_over(self):
        self._primary.stop()
        self._backup.port = self._primary.port
        self._backup.start()


@pytest.fixture(params=[PromotedReplica, OlderBaseBackup])
def successor(request, postgres):
    with ExitStack() as stack:
        yield request.param(stack.enter_context(PostgresServer()), stack)


@pytest.fixture
def node(successor, tmp_path):
    hosts = "&".join(f"host=127.0.0.1:{port}" for port in successor.ports)
    url = f"postgresql://jobclock@/postgres?{hosts}&target_session_attrs=read-write"
    served = Served(tmp_path, url, forked=True)
    try:
        yield served.wait_until_ready()
    finally:
        served.kill()
    assert not served.events("duty.failed")


def start_script(node, job):
    """Returns the run's id and the script's process id. A 503 has changed nothing."""
    answer = wait_for(
        lambda: (got := node.api.post(f"/jobs/{job}/runs", json={})).is_success and got
    )
    (pid,) = wait_for(lambda: lines_of(node.folder / f"{job}.pid"))
    return answer.json()["id"], pid


def test_no_result_lands_on_the_run_that_gets_the_same_id(node, successor):
    node.add(UNTIL_TOLD, "forgotten")
    node.add(f"{UNTIL_TOLD}; exit 7", "later")
    node.add("true", "follower", after=["later"])
    successor.fall_behind()
    forgotten_id, forgotten_pid = start_script(node, "forgotten")

    successor.take_over()
    later_id, _ = start_script(node, "later")
    assert later_id == forgotten_id
    wait_for(lambda: not is_alive(forgotten_pid))
    (node.folder / "go").touch()
    run = node.finished(later_id)
    assert (run["status"], run["attempts"][0]["exit_code"]) == ("failed", 7)
    assert node.output(later_id) == "later\n"
    assert node.runs("follower") == node.runs("forgotten") == []


def test_the_node_gives_up_its_attempts_and_tells_which_span_may_repeat(node, successor):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        channel = {"url": f"json://127.0.0.1:{deaf.getsockname()[1]}/", "default": True}
        node.call("PUT", "/channels/ops", channel)
        node.add(UNTIL_TOLD, "remembered")
        node.add("true", "forgotten")
        remembered_id, pid = start_script(node, "remembered")
        successor.fall_behind()
        forgotten = node.finished(node.start("forgotten"))

        successor.take_over()
        (event,) = wait_for(lambda: node.events("database.commits_lost"))
        since, until = (datetime.fromisoformat(event[end]) for end in ("since", "until"))
        assert since <= datetime.fromisoformat(forgotten["started_at"]) <= until
        wait_for(lambda: node.api.get("/nodes").is_success and not is_alive(pid))
        run = node.finished(remembered_id)
        assert (run["status"], run["reason"]["code"]) == ("lost", "commits_lost")

        entries = node.call("GET", "/audit")["items"]
        (entry,) = (each for each in entries if each["action"] == "database.commits_lost")
        told = [datetime.fromisoformat(entry["details"][end]) for end in ("since", "until")]
        assert told == [since, until]
        alerts = node.call("GET", "/alerts")["items"]
        assert len([alert for alert in alerts if not alert["job"]]) == 1
        assert "commits_lost" in node.cli("doctor", "--json").stdout
        assert node.execute("echo rejoined")["output"] == "rejoined\n"
