"""Real scripts that report, and their limits of memory and priority."""

import json
import os
import sys
from pathlib import Path

import pytest

from jobs import Client
from tests.support.marks import as_root, on_sqlite
from tests.support.served import TOKEN
from tests.support.waiting import wait_for


def saying(*lines):
    return "".join(f"echo '{line}' >> \"$JOB_REPORT\"\n" for line in lines)


def test_progress_and_state_show_at_once_and_values_at_the_end(service, tmp_path):
    script = saying("pages=5", "state.CURSOR=p5", "progress=5/10 Fetching")
    service.add(f"{script}until [ -e {tmp_path}/go ]; do sleep 0.05; done", "live")
    run_id = service.start("live")
    run = wait_for(lambda: (run := service.run(run_id))["progress"] and run)
    assert run["progress"] == {"done": 5, "total": 10, "message": "Fetching", "ends_at": None}
    assert (run["values"], service.call("GET", "/jobs/live")["progress"]) == ({}, run["progress"])
    assert service.call("GET", "/jobs/live/state")["values"] == {"CURSOR": "p5"}
    for command in ("list", "runs"):
        assert "[#####-----] 5/10, Fetching" in service.cli(command, "live").stdout

    (tmp_path / "go").touch()
    run = service.finished(run_id)
    assert (run["values"], run["progress"]) == ({"pages": 5}, None)


def test_bad_lines_leave_a_few_masked_notes_and_fail_nothing(service):
    service.call("PUT", "/secrets/KEY", {"value": "open sesame"})
    script = saying(*["no open sesame"] * 9, "key=open sesame")
    run = service.execute(script, secrets=["KEY"])
    assert (run["status"], run["values"]) == ("succeeded", {"key": "***"})
    assert run["output"].splitlines() == [
        *["[jobclock] This line of JOB_REPORT could not be read: no ***"] * 3,
        "[jobclock] More such lines are left out, with no further note.",
    ]


@pytest.mark.parametrize("warm", [False, True])
def test_a_returned_dict_gives_the_values_of_its_own_call(service, warm):
    fields = {"script_type": "callable", "reuse_process": warm}
    for values in ({"first": 1}, {"second": ["a"]}):
        assert service.execute("builtins:dict", kwargs=values, **fields)["values"] == values


def test_a_job_that_has_its_own_variable_keeps_it(service, tmp_path):
    fields = {"script_type": "callable", "env": {"JOB_REPORT": f"{tmp_path}/own"}}
    assert service.execute("builtins:dict", kwargs={"n": 1}, **fields)["values"] == {"n": 1}
    assert not (tmp_path / "own").exists()


@as_root
def test_another_user_can_report_and_the_file_is_removed(service):
    run = service.execute(f"{saying('n=1')}echo $JOB_REPORT", user="nobody")
    assert run["values"] == {"n": 1}
    wait_for(lambda: not Path(run["output"].strip()).exists())


def test_state_wins_over_env_but_not_over_a_parameter_or_a_secret(service):
    service.call("PUT", "/secrets/D", {"value": "hidden value"})
    fields = {"env": {"A": "env"}, "params": {"B": "param", "C": "param"}, "secrets": ["D"]}
    service.add("echo $A $B $C $D", "stateful", **fields)
    service.cli("state", "stateful", "A=state", "B=state")
    shown = service.cli("state", "stateful", "C=state", "D=state", "--json").stdout
    assert json.loads(shown)["values"] == dict.fromkeys("ABCD", "state")
    run = service.finished(service.start("stateful", C="start"))
    assert service.output(run["id"]) == "state param start ***\n"
    with Client(service.url, TOKEN) as client:
        client.clear_state("stateful")
        assert client.state("stateful").values == {}


@on_sqlite
def test_state_outlives_a_killed_service(serve):
    service = serve()
    script = f'[ "$CURSOR" ] && exec echo "$CURSOR"\n{saying("state.CURSOR=p2")}sleep 600'
    service.add(script, retry={"attempts": 2, "delay": 0})
    run_id = service.start()
    wait_for(lambda: service.call("GET", "/jobs/job/state")["values"])
    service.kill()
    service = serve()
    assert service.finished(run_id)["status"] == "succeeded"
    assert service.output(run_id, attempt=2) == "p2\n"


def test_the_memory_of_all_the_groups_processes_counts(service):
    eater = f"{sys.executable} -c \"import time; kept = b'x' * 60_000_000; time.sleep(600)\""
    run = service.execute(
        f"trap '' TERM; {eater} & {eater}; wait", memory_limit="100MB", stop_grace="1h"
    )
    assert (run["status"], run["reason"]["code"]) == ("failed", "out_of_memory")
    (attempt,) = run["attempts"]
    assert attempt["max_rss_bytes"] > 50_000_000
    assert attempt["cpu_seconds"] is None


def test_memory_that_forked_processes_share_counts_once(service):
    script = (
        "import os, time\nkept = b'x' * 60_000_000\n"
        "child = os.fork()\ntime.sleep(1)\nchild and os.wait()"
    )
    run = service.execute(script, script_type="python", memory_limit="110MB")
    assert run["status"] == "succeeded"


def test_nice_holds_from_the_scripts_first_instruction(service):
    assert int(service.execute("nice", nice=7)["output"]) == min(os.nice(0) + 7, 19)
