"""The released client and command line read every answer of today's service."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.releases.additions import ADDITIONS
from tests.releases.reading import read_everything
from tests.releases.records import ENDLESS, NIGHTLY, filled_service
from tests.releases.released_client import RefusedError, ReleasedClient
from tests.support.served import TOKEN


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def service(request, release, webhook, tmp_path_factory):
    """Today's service, with every kind of record that the release knows and every addition."""
    folder = tmp_path_factory.mktemp("today")
    url = f"sqlite:///{folder}/test.db"
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with filled_service(release, folder, url, webhook) as filled:
        for add in ADDITIONS:
            add(filled.service)
        yield filled.service


@pytest.fixture
def client(release, service):
    with ReleasedClient(release, service) as client:
        yield client


@pytest.fixture
def command(release, service):
    def run(*arguments, stdin=None):
        return subprocess.run(
            [release.python, "-I", "-m", "jobs", *arguments],
            env=os.environ | {"JOBCLOCK_URL": service.url, "JOBCLOCK_TOKEN": TOKEN},
            input=stdin,
            capture_output=True,
            text=True,
        )

    return run


def change_jobs(client):
    assert client.create_job("mine", "echo $WORD", every="1d", params={"WORD": ""})["version"] == 1
    assert client.update_job("mine", version=1, timeout="1h")["timeout"] == "1h"
    assert client.roll_back("mine", 1)["timeout"] is None
    assert client.pause("mine", reason="Lunch")["pause"]["reason"]["detail"] == "Lunch"
    assert client.resume("mine")["enabled"]
    assert client.snooze("mine", duration="1h")["snoozed_until"]
    assert not client.unsnooze("mine")["snoozed_until"]
    assert client.preview("30 2 * * *", timezone="Europe/Berlin")["times"]
    applied = client.apply([{"name": "stuck", "script": ENDLESS, "every": "1d"}], pools={"p": 1})
    assert [change["action"] for change in applied["changes"]] == ["create"]


def start_and_stop_runs(client):
    run_id = client.start("mine", {"WORD": "hello"})["id"]
    assert "".join(client.stream_output(run_id)) == "hello\n"
    assert client.wait(client.rerun(run_id)["id"])["status"] == "succeeded"
    assert client.wait(client.stop(client.start("stuck")["id"])["id"])["status"] == "stopped"
    client.start("stuck")
    (stopped,) = client.stop_job("stuck")
    client.wait(stopped["id"])
    since = (datetime.now(UTC) - timedelta(days=3)).isoformat()
    assert client.backfill("stuck", since)["count"] >= 3
    assert client.stop_backfill("stuck")
    client.delete_job("mine")


def change_the_rest(client, webhook):
    assert client.set_channel("mine", webhook.url)["name"] == "mine"
    assert client.test_channel("mine")["sent"]
    assert client.set_calendar("mine", dates=["2030-01-01"])["dates"] == ["2030-01-01"]
    assert client.set_pool("mine", 3)["limit"] == 3
    assert client.set_secret("MINE", "a value")["name"] == "MINE"
    assert client.create_token("mine", "viewer")["token"]
    assert "draining" in [node["state"] for node in client.drain("old")]
    assert "live" in [node["state"] for node in client.undrain("old")]
    client.delete_channel("mine")
    client.delete_calendar("mine")
    client.delete_pool("mine")
    client.delete_secret("MINE")
    client.revoke_token("mine")


def test_every_method_of_the_released_client_works(client, service, webhook):
    answers = read_everything(client)
    for kind in ("jobs", "calendars", "channels", "nodes", "pools", "secrets", "tokens"):
        listed = service.call("GET", f"/{kind}")["items"]
        assert [each["name"] for each in answers[kind]] == [each["name"] for each in listed]
    change_jobs(client)
    start_and_stop_runs(client)
    change_the_rest(client, webhook)
    client.close()
    assert client.never_answered == set()


def test_the_released_client_knows_each_refusal(client, release, service):
    with (
        ReleasedClient(release, service, "no such token") as stranger,
        ReleasedClient(release, service, client.create_token("look", "viewer")["token"]) as viewer,
    ):
        refusals = {
            ("UnauthorizedError", "token_invalid"): stranger.jobs,
            ("ForbiddenError", "forbidden"): lambda: viewer.start("tasks"),
            ("NotFoundError", "job_not_found"): lambda: client.job("nothing"),
            ("ConflictError", "name_taken"): lambda: client.create_job("tasks", "true"),
            ("InvalidInputError", "invalid_input"): lambda: client.create_job("a", "b", cron="?"),
        }
        for expected, call in refusals.items():
            with pytest.raises(RefusedError) as refused:
                call()
            assert (refused.value.kind, refused.value.code) == expected


def test_the_released_command_line_lists_everything(command, service):
    name = NIGHTLY["name"]
    shown = {
        "list": name,
        f"show {name}": "Asia/Tokyo",
        f"history {name}": "admin",
        "why paused": "Moving house",
        "runs -n 0": "fails",
        "logs fails": "oh no",
        "alerts": "ops",
        "audit -n 0": "removed",
        "forecast blacked-out": "always",
        "calendars": "holidays",
        "channels": "ops",
        "nodes": "old",
        "pools": "database",
        "secrets": "KEY",
        "tokens": "deploy",
        "export": name,
    }
    for line, word in shown.items():
        result = command(*line.split())
        assert (result.returncode, word in result.stdout) == (0, True), (line, result)
    names = [job["name"] for job in service.call("GET", "/jobs")["items"]]
    assert [job["name"] for job in json.loads(command("list", "--json").stdout)] == names


def test_both_command_lines_give_the_same_exit_codes(command, service):
    job_file = "jobs: [{name: new, script: 'true'}]"
    codes = {"show nothing": 1, "next nonsense": 2, "apply - --check": 3, "run fails --wait": 7}
    for line, code in codes.items():
        for run in (command, service.cli):
            assert run(*line.split(), stdin=job_file).returncode == code, line
