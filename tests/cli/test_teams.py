"""Teams, and what belongs to them, in the commands and in files."""

import json

import pytest
import yaml

from jobs.client import Client
from jobs.errors import InvalidInputError
from tests.support.served import TOKEN

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


def succeeding(service):
    def run(*arguments, **options):
        done = service.cli(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_command_changes_only_the_settings_that_it_names(service):
    cli = succeeding(service)
    cli("teams", "set", "one", "--user", "one", "--label", "Web", "--group", "cn=a,ou=b=admin")
    (team,) = json.loads(cli("teams", "set", "one", "--label", "", "--json"))
    assert (team["user"], team["labels"], team["groups"]) == ("one", [], {"cn=a,ou=b": "admin"})
    cli("users", "add", "lead", "--role", "admin", "--team", "one", stdin="correct horse")
    assert "Viewer, one: Admin" in cli("users", "set-role", "lead", "viewer")
    assert "one:" not in cli("users", "set-role", "lead", "none", "--team", "one")
    cli("channels", "set", "ops", "--team", "one", "--language", "de", stdin="json://127.0.0.1:9/")
    (plain,) = json.loads(cli("channels", "set", "ops", "--json", stdin="json://127.0.0.1:9/"))
    assert (plain["team"], plain["language"]) == (None, "en")
    token = cli("tokens", "create", "of-one", "--role", "admin", "--team", "one").strip()
    (own,) = json.loads(
        cli("channels", "set", "ops", "--keep-url", "--default", "--json", JOBCLOCK_TOKEN=token)
    )
    assert (own["team"], own["language"], own["default"]) == ("one", "de", True)


def test_an_export_can_be_checked_and_applied_by_the_admin_and_by_the_team(service, tmp_path):
    cli, file = succeeding(service), tmp_path / "export.yaml"
    cli("pools", "set", "db", "1")
    cli("calendars", "set", "closed", "--weekly", "sun")
    cli("teams", "set", "two", "--user", "two", "--pool", "db", "--label", "web")
    cli("secrets", "set", "KEY", "--team", "two", stdin="x")
    cli("add", "of-two", "true", "--team", "two", "--set", "pool=db", "--set", "secrets=KEY")
    cli("add", "elsewhere", "--type", "external", "--team", "two")
    token = cli("tokens", "create", "of-two", "--role", "admin", "--team", "two").strip()
    for variables in ({}, {"JOBCLOCK_TOKEN": token}):
        file.write_text(cli("export", **variables))
        assert "two/KEY" in yaml.safe_load(file.read_text())["secrets"]
        cli("check", file, "--strict")
        assert "Created: 0. Changed: 0. Removed: 0." in cli("apply", file, **variables)
    assert list(yaml.safe_load(file.read_text())["teams"]) == ["two"]
    file.write_text("defaults: {team: two}\njobs: [{name: a, script: x, inherit_env: [HOME]}]")
    assert "export.yaml:2: jobs.0.inherit_env" in service.cli("check", file).stderr
    file.write_text("jobs: [{name: a, script: x, alerts: {to: [chat]}}]\nchannels: {chat: {}}")
    cli("check", file, "--team", "two", "--strict")
    file.write_text("jobs: []\nchannels: {chat: {url: nonsense}}")
    assert "export.yaml:2: channels.chat.url" in service.cli("apply", file, "--team", "two").stderr


def test_an_empty_team_never_means_the_whole_installation(service, tmp_path):
    cli, file = succeeding(service), tmp_path / "jobs.yaml"
    file.write_text("jobs: [{name: job, script: 'true'}]")
    cli("secrets", "set", "KEY", stdin="the installation's")
    cli("users", "add", "guest", "--role", "viewer", stdin="correct horse")
    before = service.call("GET", "/audit")
    for command in (
        ["users", "add", "lead", "--role", "admin"],
        ["users", "set-role", "guest", "admin"],
        ["tokens", "create", "ci", "--role", "admin"],
        ["secrets", "remove", "KEY"],
        ["add", "job", "true"],
        ["apply", str(file)],
    ):
        done = service.cli(*command, "--team", "", stdin="correct horse")
        assert (done.returncode, done.stderr) == (2, "error: --team: This cannot be empty.\n")

    with Client(service.url, TOKEN) as client:
        with pytest.raises(InvalidInputError, match="team"):
            client.apply([{"name": "job", "script": "true"}], team="")
        with pytest.raises(InvalidInputError, match="team"):
            client.delete_secret("KEY", team="")
    assert service.call("GET", "/audit") == before
