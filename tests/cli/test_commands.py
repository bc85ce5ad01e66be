"""The commands that need a service, called in this process against one real service."""

import json
import os
import pty
import re
import socket
import subprocess
import sys
import termios

import httpx
import pytest
import yaml
from rich.cells import cell_len

from jobs.cli.remote import job_names
from jobs.client import Client
from jobs.i18n import _, reading_in, terms
from tests.support.visitor import Page
from tests.support.waiting import wait_for

SERVICE_OPTIONS = {"node": "only"}
pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)

HOSTILE = "\x1b]0;title\x07\x9b2J\u202e[red]"


def test_a_job_from_add_to_remove(jobclock):
    name = "reports/日報 50%"
    added = jobclock("add", name, "true", "--cron", "*/90 * 1 1 *", "--set", "env.A=1")
    assert "Next run: " in added.out
    assert added.err.startswith("warning: The step 90")

    changes = ["env.B=[x]", "retry.attempts=3", 'tags:=["a", "b"]']
    job = jobclock.json("edit", name, "--every", "1h", *(f"--set={each}" for each in changes))
    assert (job["cron"], job["every"], job["tags"]) == (None, "1h", ["a", "b"])
    assert (job["env"], job["retry"]["attempts"]) == ({"A": "1", "B": "[x]"}, 3)
    job = jobclock.json("edit", name, "--set", "env.A:=null", "--set", "retry:=null")
    assert (job["env"], job["retry"]["attempts"]) == ({"B": "[x]"}, 1)

    jobclock("pause", name, "misspelt", code=1)
    assert jobclock.json("show", name)["enabled"]
    jobclock("pause", name, "--reason", "moving house", "--for", "2h")
    assert name in jobclock("list", "--state", "paused", "--tag", "b").out
    assert jobclock("why", name).out.endswith("The reason: moving house\n")
    assert "every: 1h\n" in jobclock("show", name).out
    assert jobclock.json("resume", name)[0]["next_run_at"]

    assert '    env: {"A": "1"} → {"B": "[x]"}\n' in jobclock("history", name, "--diff", 1, 3).out
    assert jobclock.json("rollback", name, 1)["cron"] == "*/90 * 1 1 *"
    jobclock("remove", name, name)
    assert [each["version"] for each in jobclock.json("history", name, "-n", 2)] == [6, 5]
    assert [entry["action"] for entry in jobclock.json("audit", name, "-n", 3)] == [
        *("job.deleted", "job.rolled_back", "job.resumed")
    ]


def test_edit_in_an_editor_and_keep_the_text_that_is_refused(jobclock, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    jobclock("add", "edited", "echo one\necho two\n", "--timeout", "5m")
    monkeypatch.setenv("VISUAL", "sed -i.bak -e s/two/2/ -e /timeout/d")
    assert jobclock.json("edit", "edited")["timeout"] is None
    assert "      -echo two\n      +echo 2\n" in jobclock("history", "edited").out

    monkeypatch.setenv("VISUAL", "false")
    jobclock("edit", "edited", code=1)
    assert not list(tmp_path.glob("*.yaml"))

    monkeypatch.setenv("VISUAL", "sed -i.bak s/timezone/timezon/")
    refused = jobclock("edit", "edited", code=2)
    [kept] = tmp_path.glob("*.yaml")
    assert f"kept in {kept}" in refused.err
    assert f"{kept}:3: " in refused.err


@pytest.mark.parametrize(
    ("script", "options", "code", "said"),
    [
        ("true", [], 0, ""),
        ("exit 7", [], 7, "Failed: "),
        ("exit 7", ["--set", "success_codes:=[7]"], 0, ""),
        ("exit 0", ["--set", "success_codes:=[7]"], 1, "Failed: "),
        ("sleep 60", ["--timeout", "0.5s"], 1, "Timed out: "),
    ],
)
def test_run_wait_shows_the_output_and_exits_with_the_result(jobclock, script, options, code, said):
    name = f"{script} {options}"
    jobclock("add", name, f"echo $DAY; {script}", "--set", "params.DAY=none", *options)
    result = jobclock("run", name, "--wait", "-p", "DAY=a=b", code=code)
    assert result.out == "a=b\n"
    assert said in result.err
    [run] = jobclock.json("runs", name)
    assert jobclock.json("rerun", run["id"], "--wait", code=code)["params"] == {"DAY": "a=b"}


def test_logs_follow_a_run_and_drain_waits_for_it(jobclock, service):
    jobclock("add", "2027", "echo begun; sleep 60")
    assert "has not run yet" in jobclock("logs", "2027", "--job", code=1).err
    run_id = jobclock.json("run", "2027")["id"]
    command = [sys.executable, "-m", "jobs"]
    with subprocess.Popen([*command, "logs", "-f", str(run_id)], stdout=subprocess.PIPE) as logs:
        assert logs.stdout.readline() == b"begun\n"
        with subprocess.Popen([*command, "drain", "only", "-w"], stdout=subprocess.PIPE) as drain:
            wait_for(lambda: "Draining  1/32" in jobclock("nodes").out)
            assert [run["id"] for run in jobclock.json("stop", "2027", "--job")] == [run_id]
            assert b"Draining  0/32" in drain.stdout.read()
    assert (logs.returncode, drain.returncode) == (0, 0)
    assert jobclock.json("drain", "only", "--undo")[0]["state"] == "live"
    assert "Stopped" in jobclock("runs", "2027", "--status", "stopped,failed").out
    assert "finished already" in jobclock("stop", run_id, code=1).err


def test_apply_prunes_no_job_whose_file_moved_into_a_subfolder(jobclock, tmp_path):
    folder = tmp_path / "jobs"
    (folder / "team").mkdir(parents=True)
    for name in "abcd":
        (folder / f"{name}.yaml").write_text(f"jobs: [{{name: in-{name}, script: x, secrets: NO}}]")
    assert "warning: in-a, in-b, in-c (+1): There is no secret" in jobclock("apply", folder).err
    (folder / "a.yaml").rename(folder / "team/a.yaml")
    assert "--recursive" in jobclock("apply", folder, "--prune", code=2).err
    assert jobclock.json("apply", folder, "--prune", "--recursive")["unchanged"] == 4


def test_apply_shows_checks_and_prunes(jobclock, tmp_path):
    file = tmp_path / "jobs.yaml"
    first, second = "{name: kept, script: x, cron: 0 1 1 1 *}", "{name: dropped, script: x}"
    file.write_text(f"jobs: [{first}, {second}]")
    assert "+ kept\n" in jobclock("apply", file, "--check", code=3).out
    jobclock("apply", file)
    jobclock("apply", file, "--check")
    elsewhere = jobclock("apply", file, "--check", "--source", "git")
    assert "source becomes git: 2\n" in elsewhere.out

    file.write_text(f"jobs:\n- {first.replace('0 1 1', '0 2 1')}\n")
    lines = jobclock("apply", file, "--prune", "--dry-run").out.splitlines()
    assert lines[:2] == ["~ kept", '    cron: "0 1 1 1 *" → "0 2 1 1 *"']
    assert "-01-01 01:00:00+00:00, " in lines[2]
    assert "-01-01 02:00:00+00:00, " in lines[3]
    assert lines[4:] == ["- dropped", "Created: 0. Changed: 1. Removed: 1. Unchanged: 0."]
    assert len(jobclock.json("list", "--source", file.resolve())) == 2
    jobclock("apply", file, "--prune")
    assert len(jobclock.json("list", "--source", file.resolve())) == 1

    file.write_text("jobs:\n- name: kept\n  script: x\n  pool: absent\n")
    assert jobclock("apply", file, code=2).err.startswith(f"error: {file}:4: jobs.0.pool: ")


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_an_export_applies_back_unchanged(jobclock, form):
    jobs = f"""
        pools: {{two: 2}}
        jobs:
        - {{name: '08', script: "a\\n\\tb \\n", cron: 0 3 1 1 *, pool: two, env: {{A: 'null'}}}}
        - {{name: call, script_type: callable, script: "m:f", args: [1, "1", null, 1.5, 1e30]}}
        - {{name: once, script: x, at: 2999-01-01 09:00, timezone: Asia/Tokyo, description: ''}}
        - {{name: held, script: x, enabled: no, pause_reason: {json.dumps(HOSTILE)}}}
    """
    jobclock("apply", "-", "--source", "team", "--not-before", "2998-01-01", stdin=jobs.encode())
    jobclock("add", f"by hand {form}", "true", "--set", "retry.factor=1.5")
    exported = jobclock("export", *form).out
    result = jobclock.json("apply", "-", stdin=exported.encode())
    assert (result["changes"], result["pools"]) == ([], [])
    assert result["unchanged"] == len(jobclock.json("list"))

    assert len(yaml.safe_load(jobclock("export", "--source", "team").out)["jobs"]) == 4
    crontab = jobclock("export", "--source", "team", "--format", "crontab")
    assert "\n0 3 1 1 * " in crontab.out
    assert "warning: call: This job is left out" in crontab.err


def test_control_characters_never_reach_a_terminal(jobclock, service):
    script = r"printf '\033[31mred\033[0m \033]0;title\007\377\n'"
    service.add(script, "hostile", description=HOSTILE)
    jobclock("pause", "hostile", "--reason", HOSTILE)
    assert r"\x1b]0;title\x07\x9b2J\u202e[red]" in jobclock("why", "hostile").out
    for command in ("show", "why", "history", "audit", "pause"):
        for form in ([], ["--json"]):
            assert set(jobclock(command, "hostile", *form).out).isdisjoint("\x1b\x07\x9b\u202e")
    assert jobclock.json("show", "hostile")["description"] == HOSTILE

    service.finished(service.start("hostile"))
    command = [sys.executable, "-m", "jobs", "logs", "hostile"]
    assert subprocess.check_output(command) == b"\x1b[31mred\x1b[0m \x1b]0;title\x07\xff\n"
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=terminal, check=True)
    assert os.read(screen, 1000).decode() == "\x1b[31mred\x1b[0m \\x1b]0;title\\x07\ufffd\r\n"
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [(b"pw\n", "pw"), (b"\xef\xbb\xbfpw\r\n", "pw"), (b" pw ", " pw "), (b"k\ney\n", "k\ney\n")],
)
def test_a_secret_comes_from_standard_input(jobclock, service, typed, stored):
    jobclock("secrets", "set", "PASSWORD", stdin=typed)
    run = service.execute('printf %s "$PASSWORD" | od -An -tx1', secrets=["PASSWORD"])
    assert bytes.fromhex(run["output"]).decode() == stored
    assert "PASSWORD" in jobclock("secrets").out
    jobclock("secrets", "remove", "PASSWORD")
    assert jobclock.json("secrets", "list") == []


def type_at_the_prompt(arguments, prompt, text):
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = [sys.executable, "-m", "jobs", *arguments]
    # A session of its own keeps it from asking at the terminal that runs the tests.
    with subprocess.Popen(command, start_new_session=True, **streams) as asking:
        assert os.read(screen, 1000) == prompt
        assert not termios.tcgetattr(terminal)[3] & termios.ECHO
        os.write(screen, text + b"\n")
    assert (asking.returncode, text in os.read(screen, 1000)) == (0, False)
    os.close(screen)
    os.close(terminal)


def test_what_is_typed_at_a_prompt_is_not_shown(jobclock, service):
    type_at_the_prompt(["channels", "set", "typed"], b"URL: ", b"json://127.0.0.1/hunter2")
    jobclock("channels", "remove", "typed")
    type_at_the_prompt(["secrets", "set", "TYPED"], b"Value: ", b"hunter2")
    assert service.execute('[ "$TYPED" = hunter2 ]', secrets=["TYPED"])["status"] == "succeeded"
    jobclock("secrets", "remove", "TYPED")


def test_tokens_and_pools(jobclock, monkeypatch):
    token = jobclock("tokens", "create", "ada", "--role", "viewer", "--expires-in", "1d").out
    assert jobclock.json("tokens")[0]["expires_at"]
    jobclock("pools", "set", "crawler", 4)
    with monkeypatch.context() as as_ada:
        as_ada.setenv("JOBCLOCK_TOKEN", token)
        assert "crawler  4" in jobclock("pools").out
        assert "needs the role Admin" in jobclock("pools", "remove", "crawler", code=1).err
    jobclock("pools", "remove", "crawler")
    jobclock("tokens", "revoke", "ada")
    assert jobclock.json("tokens", "list") == []


@pytest.mark.parametrize(
    ("arguments", "stdin", "code", "said"),
    [
        (["show", ".."], b"", 1, "There is no job “..”."),
        (["show", "caf\udce9"], b"", 2, "This is not valid Unicode text."),
        (["add", "x", "y", "--set", "timout=1"], b"", 2, "timout: There is no field"),
        (["add", "x", "y", "--set", "timeout"], b"", 2, "--set: Write “timeout” as NAME=VALUE."),
        (["add", "x", "y", "--set", "tags:=[a]"], b"", 2, "tags: This must be plain JSON"),
        (["runs", "--since", "yesterday"], b"", 2, "--since: “yesterday” is not a time."),
        (["list", "--state", "odd"], b"", 2, "state: This must be one of: "),
        (["apply", "-", "--prune"], b"jobs: []", 2, "jobs: The set has no jobs"),
        (["secrets", "set", "A"], b"\n", 2, "value: This cannot be empty."),
        (["secrets", "set", "A"], b"caf\xe9", 2, "This is not valid Unicode text."),
        (["drain", "nobody"], b"", 1, "No node “nobody” is running."),
    ],
)
def test_a_mistake_gets_a_sentence(jobclock, arguments, stdin, code, said):
    result = jobclock(*arguments, stdin=stdin, code=code)
    assert result.out == ""
    assert result.err.splitlines()[-1].startswith(f"error: {said}")


def test_a_channel_that_fails_shows_it_but_not_its_url(jobclock, service):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"json://127.0.0.1:{deaf.getsockname()[1]}/hunter2\r\n"
        jobclock("channels", "set", "deaf", "--language", "ja", stdin=url.encode())
        [channel] = jobclock.json("channels", "set", "deaf", "--keep-url", "--timezone", "utc")
        assert (channel["service"], channel["language"]) == ("JSON", "ja")
        assert "refused the connection" in jobclock("channels", "test", "deaf", code=1).err
        jobclock("add", "noisy", "false", "--set", "alerts.to=deaf")
        jobclock("run", "noisy")
        wait_for(lambda: "refused the connection" in jobclock("alerts", "noisy").out)
        assert jobclock.json("snooze", "noisy", "--for", "2h")[0]["snoozed_until"]
        assert not jobclock.json("snooze", "noisy", "--off")[0]["snoozed_until"]
        assert "hunter2" not in jobclock("channels").out + service.log_path.read_text()
        jobclock("remove", "noisy")
        jobclock("channels", "remove", "deaf")
    assert [alert["delivery"] for alert in jobclock.json("alerts", "noisy")] == ["abandoned"]


def test_a_calendar_a_forecast_and_a_backfill(jobclock):
    entries = ["--date=2027-12-25", "--range=2027-01-01/2027-01-02", "--weekly=sat, Sun 9:00-17:30"]
    assert jobclock("calendars", "set", "weekend", *entries).out.endswith(
        "2027-12-25; 2027-01-01T00:00:00/2027-01-03T00:00:00; sat,sun 09:00-17:30\n"
    )
    jobclock("add", "noon", "echo $JOB_DUE_AT", "--cron", "0 12 * * *", "--set=blackouts=weekend")
    week = jobclock("forecast", "noon", "--from", "2100-03-01", "--to", "2100-03-08")
    assert (week.out.count("noon"), week.out.count("weekend")) == (7, 2)

    span = ["backfill", "noon", "--from", "2020-02-28", "--to", "2020-03-01"]
    assert jobclock(*span, code=2).out.endswith(": 3.\n")
    assert jobclock.json("runs", "noon") == []
    jobclock(*span, "--yes")
    wait_for(lambda: len(jobclock.json("runs", "noon", "--status", "succeeded")) == 3)
    days = [jobclock("logs", run["id"]).out[:10] for run in jobclock.json("runs", "noon")]
    assert days == ["2020-03-01", "2020-02-29", "2020-02-28"]
    assert jobclock.json("backfill", "noon", "--stop") == []


def test_tables_speak_the_readers_language_and_json_does_not(jobclock, service):
    service.execute("false", "日報")
    with reading_in("ja"):
        failed, live = terms.status("failed"), terms.node_state("live")
        assert not (failed + live).isascii()
        heading, row = jobclock("runs", "日報").out.splitlines()
        assert cell_len(row.partition(failed)[0]) == cell_len(heading.partition(_("Status"))[0])
        assert live in jobclock("nodes").out
        assert f"{failed}: " in jobclock("run", "日報", "--wait", code=1).err
        assert jobclock.json("runs", "日報")[0]["status"] == "failed"


def test_the_shell_completes_job_names(jobclock, monkeypatch, tmp_path):
    jobclock("add", "complete-me", "true")
    jobclock("add", "incomplete", "true")
    assert job_names("compl") == ["complete-me"]
    monkeypatch.setenv("JOBCLOCK_HOME", str(tmp_path))
    assert job_names("compl") == []


def test_a_tag_pauses_resumes_and_runs_its_jobs_and_respects_an_earlier_pause(jobclock):
    for name, script in {"tag-a": "true", "tag-b": "exit 3", "tag-c": "true"}.items():
        jobclock("add", name, script, "--set", "tags=Batch")
    jobclock("add", "tag-none", "true")
    jobclock("pause", "tag-c", "--reason", "Broken")

    for wrong in ([], ["--tag", ""], ["tag-a", "--tag", "batch"]):
        for command in ("pause", "resume", "run"):
            jobclock(command, *wrong, code=2)
    assert "No job has the tag" in jobclock("pause", "--tag", "bacth", "--tag", "batch", code=1).err
    assert "“tag-a” declares no" in jobclock("run", "--tag", "batch", "-p", "A=1", code=2).err

    ran = jobclock.json("run", "--tag", "batch", "--wait", code=1)
    assert [(run["job"], run["status"]) for run in ran] == [
        *(("tag-a", "succeeded"), ("tag-b", "failed"))
    ]
    paused = jobclock("pause", "--tag", "batch", "--for", "2h")
    assert re.search(r"tag-b +Paused +in 2 hr\.? \([-\d :]+ \S+\)", paused.out)
    assert "“tag-c” is paused, and was left" in paused.err
    assert jobclock.json("show", "tag-c")["pause"]["until"] is None
    resumed = jobclock("resume", "--tag", "batch", "--json")
    assert [job["enabled"] for job in json.loads(resumed.out)] == [True] * 3
    assert "admin had paused tag-c. The reason: Broken" in resumed.err
    jobclock("edit", "tag-none", "--set", "tags=other")
    assert len(jobclock.json("pause", "--tag", "batch", "--tag", "other")) == 4
    assert jobclock.json("runs", "tag-none") == []


def test_logs_begin_with_the_last_lines(jobclock, tmp_path):
    jobclock("add", "tailed", "seq 5; printf 6")
    jobclock("run", "tailed", "--wait")
    shown = [jobclock("logs", "tailed", "--tail", count).out for count in (0, 1, 3, 99)]
    assert shown == ["", "6", "4\n5\n6", "1\n2\n3\n4\n5\n6"]

    os.mkfifo(tmp_path / "go")
    jobclock("edit", "tailed", "--script", f"seq 3; cat {tmp_path}/go")
    run = jobclock.json("run", "tailed")["id"]
    wait_for(lambda: jobclock("logs", run, "-n", 1).out == "3\n")
    with Client() as client:
        pieces = client.stream_output(run, tail=2)
        assert next(pieces) == b"2\n3\n"
        (tmp_path / "go").write_text("4\n5\n6\n")
        assert b"".join(pieces) == b"4\n5\n6\n"


def test_users_are_managed_and_can_sign_in(jobclock, service):
    def signs_in(password):
        with httpx.Client(base_url=service.url, timeout=60) as browser:
            form = Page(browser.get("/sign-in")).fields | {"name": "on-call", "password": password}
            return browser.post("/sign-in", data=form).is_redirect

    jobclock("users", "add", "first", "--role", "admin", stdin=b"a long password\n")
    jobclock("users", "add", "on-call", "--role", "viewer", stdin=b"\xef\xbb\xbfold password\r\n")
    assert signs_in("old password")
    jobclock("users", "set-password", "on-call", stdin=b"two long\nlines of it", code=2)
    jobclock("users", "set-password", "on-call", stdin=b"new password")
    assert (signs_in("old password"), signs_in("new password")) == (False, True)
    assert "Operator" in jobclock("users", "set-role", "on-call", "operator").out
    assert "must stay an admin" in jobclock("users", "remove", "first", code=1).err
    jobclock("users", "remove", "on-call")
    assert [user["name"] for user in jobclock.json("users")] == ["first"]


def test_runs_and_alerts_are_searched(jobclock):
    jobclock("add", "Searched-For", "true")
    jobclock("run", "Searched-For")
    assert [run["job"] for run in jobclock.json("runs", "--search", "ched-f")] == ["Searched-For"]
    assert jobclock.json("runs", "--node", "none") == []
    assert jobclock.json("alerts", "--search", "ched-f", "--since", "2020-01-01") == []


def test_set_reaches_a_rule_of_expect_and_a_miss_is_said(jobclock):
    jobclock(
        "add", "counted", 'echo db.rows=4 >> "$JOB_REPORT"', "--set", "expect.db.rows.drop=50%"
    )
    job = jobclock.json("edit", "counted", "--set", "expect.db.rows.at_least:=5")
    assert job["expect"] == {"db.rows": {"at_least": 5, "at_most": None, "drop": "50%"}}
    assert "should be at least 5" in jobclock("run", "counted", "--wait").err
    assert "Unexpected values" in jobclock("list", "counted").out


def test_a_workflow_as_a_tree_and_in_an_export(jobclock, tmp_path):
    steps = [
        {"name": "a", "script": """echo '{"n": [0, 3]}' >> $JOB_REPORT"""},
        {"name": "b", "script": "true"},
        {"name": "each", "needs": ["b", "a"], "for_each": "a.n", "script": "exit $JOB_ITEM"},
    ]
    (tmp_path / "flow.json").write_text(json.dumps({"jobs": [{"name": "flow", "steps": steps}]}))
    jobclock("apply", tmp_path / "flow.json")
    lines = jobclock("run", "flow", "--wait", code=3).out.splitlines()
    assert [re.split(r"(?<=\S)  +", line)[:2] for line in lines[-4:]] == [
        ["a", "Succeeded"],
        ["└─ each (+ b)", "Failed"],
        ["      [1] 3", "Failed"],
        ["b", "Succeeded"],
    ]
    source = jobclock.json("show", "flow")["source"]
    assert yaml.safe_load(jobclock("export", "--source", source).out)["jobs"][0]["steps"] == steps
    assert "steps" in jobclock("export", "--source", source, "--format", "crontab", code=None).err


def test_an_approval_by_the_name_of_the_job(jobclock, tmp_path):
    steps = [{"name": "gate", "approval": True, "description": "Are the totals right?"}]
    job = {"name": "gated", "overlap": "allow", "steps": steps}
    (tmp_path / "gated.json").write_text(json.dumps({"jobs": [job]}))
    jobclock("apply", tmp_path / "gated.json")
    first, second = (jobclock.json("run", "gated")["id"] for _ in range(2))
    assert "Are the totals right?" in jobclock("steps", "gated").out
    assert f"{first}, {second}" in jobclock("approve", "gated", "gate", code=None).err
    jobclock("reject", second, "gate")
    approved = jobclock.json("approve", "gated", "gate")
    assert (approved["id"], approved["status"]) == (first, "succeeded")


def test_calls(jobclock):
    jobclock("add", "remind", 'echo "$JOB_CALL_KEY $ORDER"', "--set", "params.ORDER=0")
    later = ("calls", "add", "remind", "--delay", "2h", "--key", "a/b.c", "-p", "ORDER=7")
    assert "is due at" in jobclock(*later).out
    assert "was kept" in jobclock(*later).out
    assert re.search(r'a/b.c +in 2 h.* ORDER="7"', jobclock("calls", "list", "remind").out)
    assert "JSON" in jobclock("calls", "add", "remind", "--args", "[1", code=2).err
    assert "Cancel them first" in jobclock("remove", "remind", code=1).err
    jobclock("calls", "cancel", "remind", "", code=2)
    jobclock("calls", "cancel", "remind", "a/b.c")
    jobclock("calls", "cancel", "remind", "a/b.c", code=1)
    jobclock("calls", "add", "remind", "--key", "now", "-p", "ORDER=8")
    wait_for(lambda: "succeeded" in jobclock("why", "remind", "--call", "now").out)
    assert jobclock("logs", "remind").out == "now 8\n"
