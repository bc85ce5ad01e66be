import re
import socket

import pytest

from tests.support.waiting import wait_for

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


def test_the_first_line_and_the_exit_code_suit_a_monitor(jobclock):
    assert jobclock("status").out == "All is well. Jobs: 0. Nodes: 1.\n"

    jobclock("add", "flaky", "false", "--set", "retry.attempts=2", "--set", "retry.delay=5m")
    run = jobclock.json("run", "flaky")["id"]
    wait_for(lambda: jobclock("status", code=None).code == 1)
    for name in ("one", "two"):
        jobclock("add", name, "exit 7")
        jobclock("run", name, "--wait", code=7)
    lines = jobclock("status", "-n", 1, code=2).out.splitlines()
    assert lines[0] == "Failing: 2. Waiting to retry: 1."
    assert re.fullmatch(rf"  two +Run {run + 2} +\d+ sec\.? ago \(.+\) +.* code 7\.", lines[3])
    assert lines[4] == "  and 1 more"
    assert jobclock.json("status", code=2)["concerns"][0]["total"] == 2


def test_a_service_that_is_down_is_a_problem_and_a_wrong_token_tells_nothing(jobclock, monkeypatch):
    jobclock("status", "--limt", 3, code=3)
    monkeypatch.setenv("JOBCLOCK_TOKEN", "wrong")
    assert "token" in jobclock("status", code=3).out
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("JOBCLOCK_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "does not answer" in jobclock("status", code=2).out
