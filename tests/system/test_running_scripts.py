"""What a script finds when it runs, and what becomes of its processes."""

import os
import signal
import sys
from contextlib import closing
from datetime import datetime

import pytest

from jobs.store.db.database import Database
from tests.support.marks import as_root
from tests.support.processes import is_alive
from tests.support.served import TOKEN
from tests.support.waiting import wait_for
from tests.support.world import corrupt_jobs

SERVICE_OPTIONS = {"node": "tester", "PRIVATE": "hidden", "SHARED": "visible", "TZ": "Asia/Tokyo"}


def test_a_script_sees_a_clean_environment(service):
    run = service.execute("env", "environment", inherit_env=["SHAR*"], env={"OWN": "$(date)"})
    env = dict(line.split("=", 1) for line in run["output"].splitlines())
    assert "jobclock-reports-" in env.pop("JOB_REPORT")
    assert {name: value for name, value in env.items() if name.startswith("JOB")} == {
        "JOB_NAME": "environment",
        "JOB_RUN_ID": str(run["id"]),
        "JOB_RUN_URL": f"{service.url}/runs/{run['id']}",
        "JOB_DUE_AT": run["due_at"],
        "JOB_DUE_DATE": run["due_at"][:10],
        "JOB_TIMEZONE": "UTC",
        "JOB_ATTEMPT": "1",
        "JOB_TASK_INDEX": "0",
        "JOB_TASK_COUNT": "1",
        "JOB_NODE": "tester",
    }
    assert (env["SHARED"], env["OWN"], env["PATH"]) == ("visible", "$(date)", os.environ["PATH"])
    assert "PRIVATE" not in env
    assert env["TZ"] == "Asia/Tokyo"


def test_a_backfill_in_a_warm_process_gets_each_date_in_the_jobs_zone(service):
    code = "import os; print(os.environ['JOB_DUE_DATE'], os.environ['JOB_TIMEZONE'])"
    fields = {"script_type": "callable", "reuse_process": True, "args": [code]}
    service.add("builtins:exec", "dated", cron="0 1 1 1 *", timezone="Pacific/Auckland", **fields)
    service.call("POST", "/jobs/dated/backfill", {"from": "2021-01-01", "to": "2022-01-01"})
    runs = wait_for(lambda: len(runs := service.runs("dated", status="succeeded")) == 2 and runs)
    assert [service.output(run["id"]) for run in runs] == [
        "2021-01-01 Pacific/Auckland\n",
        "2022-01-01 Pacific/Auckland\n",
    ]


def test_a_job_keeps_its_own_date_and_zone_variables(service):
    own = {"env": {"JOB_TIMEZONE": "mine"}, "params": {"JOB_DUE_DATE": "too"}}
    assert service.execute("echo $JOB_TIMEZONE $JOB_DUE_DATE", **own)["output"] == "mine too\n"


def test_an_inherited_token_is_masked_in_the_output_and_the_reason(service):
    code = "import os; raise ValueError(os.environ['JOBCLOCK_ADMIN_TOKEN'])"
    fields = {"script_type": "callable", "args": [code], "inherit_env": ["JOBCLOCK_ADMIN_TOKEN"]}
    run = service.execute("builtins:exec", **fields)
    assert "ValueError: ***" in run["output"]
    assert TOKEN not in str(run)


def test_what_python_printed_in_a_shell_job_outlives_its_end(service):
    code = "import os; print('printed'); os.kill(os.getpid(), 15)"
    assert service.execute(f'exec {sys.executable} -S -c "{code}"')["output"] == "printed\n"


def test_a_script_can_start_itself_again(service):
    script = '#!/bin/bash\r\n[[ $1 ]] || exec "$0" again\r\necho $1\r\n'
    assert service.execute(script)["output"] == "again\n"


@pytest.mark.parametrize(
    ("script", "fields", "path"),
    [
        ("true", {"workdir": "work"}, "work"),
        ("pass", {"script_type": "python", "python": "bin/py", "workdir": "home"}, "home/bin/py"),
        ("#!/no/such/shell\ntrue", {}, "/no/such/shell"),
    ],
)
def test_what_is_missing_is_named_by_its_whole_path(service, script, fields, path):
    detail = service.execute(script, **fields)["reason"]["detail"]
    assert f": {service.folder / path}: No such file" in detail


@pytest.mark.parametrize(
    ("script", "fields", "status", "code", "exit_code"),
    [
        ("exit 3", {}, "failed", "exit_code", 3),
        ("exit 3", {"success_codes": [3]}, "succeeded", None, 3),
        ("kill -KILL $$", {}, "failed", "killed", -9),
        ("true", {"workdir": "/no/such/folder"}, "failed", "not_started", None),
        ("true", {"user": "no-such-user"}, "failed", "unknown_user", None),
        (
            "trap '' TERM; sleep 300",
            {"timeout": 1, "stop_grace": 0.2},
            "timed_out",
            "timed_out",
            -9,
        ),
    ],
)
def test_how_an_attempt_ended(service, script, fields, status, code, exit_code):
    (attempt,) = service.execute(script, **fields)["attempts"]
    error = attempt["error"] and attempt["error"]["code"]
    assert (attempt["status"], error, attempt["exit_code"]) == (status, code, exit_code)


def test_a_retry_follows_a_failure_and_each_has_its_output(service):
    script = 'printf "try $JOB_ATTEMPT"; [ "$JOB_ATTEMPT" = 2 ]'
    run = service.execute(script, retry={"attempts": 3, "delay": 0.3})
    first, second = run["attempts"]
    assert (run["status"], first["status"], second["status"]) == (
        "succeeded",
        "failed",
        "succeeded",
    )
    wait = datetime.fromisoformat(second["started_at"]) - datetime.fromisoformat(
        first["finished_at"]
    )
    assert wait.total_seconds() >= 0.3
    assert run["output"] == "--- attempt 1 ---\ntry 1\n--- attempt 2 ---\ntry 2"
    assert service.output(run["id"], attempt=2) == "try 2"


def test_output_is_readable_while_it_grows_and_a_stop_is_a_stop(service):
    service.add("trap 'echo bye; exit 0' TERM; echo hello; sleep 300 & wait", "talker")
    run_id = service.start("talker")
    with service.api.stream("GET", f"/runs/{run_id}/output?follow=true") as response:
        lines = response.iter_lines()
        assert next(lines) == "hello"
        assert service.run(run_id)["status"] == "running"
        service.call("POST", f"/runs/{run_id}/stop")
        assert list(lines) == ["bye"]
    (attempt,) = service.run(run_id)["attempts"]
    assert (attempt["status"], attempt["exit_code"]) == ("stopped", 0)


def test_a_timeout_ends_the_whole_group(service):
    run = service.execute("sleep 300 & echo $!; sleep 300 & echo $!; wait", timeout=1)
    assert run["status"] == "timed_out"
    assert [is_alive(int(pid)) for pid in run["output"].split()] == [False, False]


def test_children_end_with_their_script_unless_they_are_kept(service):
    # The timeout passes while the supervisor waits for the child, and must not count.
    run = service.execute("sleep 300 & echo $!", timeout=0.45)
    assert not is_alive(int(run["output"]))
    assert (run["status"], run["reason"]["code"]) == ("succeeded", "children_ended")
    assert "keep_children" in run["reason"]["detail"]
    script = (
        "(until [ -e go ]; do sleep 0.05; done; echo late; touch went; exec sleep 60) & echo $!"
    )
    kept = int(service.execute(script, keep_children=True)["output"])
    (service.folder / "go").touch()
    wait_for((service.folder / "went").exists)
    assert is_alive(kept)
    os.kill(kept, signal.SIGKILL)


def test_a_child_that_leaves_the_group_just_after_the_script_lives_on(service):
    leave = "while kill -0 $$ 2>/dev/null; do :; done; exec setsid sleep 60"
    run = service.execute(f"({leave}) & echo $!")
    assert is_alive(int(run["output"]))
    os.kill(int(run["output"]), signal.SIGKILL)
    assert run["reason"] is None


def test_output_can_be_left_out(service):
    assert service.execute("echo private", keep_output=False)["output"] == ""


@as_root
def test_a_job_runs_as_its_user(service):
    run = service.execute("echo $(id -un) $LOGNAME $(id -G)", user="nobody")
    user, logname, *groups = run["output"].split()
    assert (user, logname) == ("nobody", "nobody")
    assert "0" not in groups


@as_root
def test_another_user_can_open_the_standard_streams_by_name(service):
    script = "cat /dev/stdin > /dev/stdout; echo oops > /dev/stderr"
    assert service.execute(script, user="nobody", stdin="in\n")["output"] == "in\noops\n"


def test_a_definition_that_cannot_be_read_fails_its_own_run_alone(serve, database_url):
    service = serve()
    service.call("PUT", "/pools/gate", {"limit": 0})
    service.add("true", "unreadable", description="x", pool="gate", retry={"attempts": 3})
    service.add("true", "sound", pool="gate")
    started = [service.start(name) for name in ("unreadable", "sound")]
    with closing(Database(database_url)) as database:
        corrupt_jobs(database, '"description"', '"of_a_later_release"')
    service.call("PUT", "/pools/gate", {"limit": 2})
    assert [service.finished(run_id)["status"] for run_id in started] == ["failed", "succeeded"]


@pytest.mark.parametrize(
    "patch",
    [
        "time.time = lambda: 1.8e12",
        "sys.modules['__main__'].now = lambda: 1.8e12",
        "sys.modules['__main__'].now = lambda: 86400.0",
        "sys.modules['__main__']._usage = lambda: (1e300, 2**80)",
    ],
)
def test_a_warm_callable_that_leaves_its_measuring_patched_harms_nothing(service, patch):
    bystander = service.start(service.add("sleep 600", f"beside {patch}")["id"])
    wait_for(lambda: service.run(bystander)["started_at"])
    code = f"import sys, time; {patch}"
    fields = {"script_type": "callable", "reuse_process": True, "env": {"PATCH": patch}}
    for _ in range(2):
        run = service.execute("builtins:exec", args=[code], **fields)
        assert run["status"] == "succeeded"
        assert run["due_at"] <= run["started_at"] <= run["finished_at"]
    assert service.run(bystander)["status"] == "running"
    service.call("POST", f"/runs/{bystander}/stop")
