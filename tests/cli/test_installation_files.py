"""A whole installation in files: check, apply, serve and export."""

import json

import jsonschema_rs
import pytest
import yaml

from jobs.formats.schema import job_file_schema

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)

SHARED = """\
calendars:
  closed: {holidays: {country: DE, subdivision: BY}, ics: company.ics, yearly: [12-24]}
channels:
  ops: {url: {from_env: OPS_URL}, default: true}
secrets:
  DB_PASSWORD: {from_file: db.secret}
environments:
  staging:
    channels: {ops: {default: false}}
"""
JOBS = """\
defaults: {env: {STAGE: production, KEPT: "1"}}
pools: {db: 4}
jobs:
  - name: report
    cron: 0 18 L * *
    blackouts: [closed]
    on_blackout: previous
    secrets: [DB_PASSWORD]
    script: echo $STAGE $KEPT ${#DB_PASSWORD}
environments:
  staging:
    defaults: {env: {STAGE: staging}}
    pools: {db: 1}
    jobs:
      report: {every: 1h}
"""
ICS = """\
BEGIN:VCALENDAR
BEGIN:VEVENT
UID:1
DTSTART:20270301
RRULE:FREQ=YEARLY
END:VEVENT
END:VCALENDAR
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "repository"
    folder.mkdir()
    for name, text in {"shared.yaml": SHARED, "jobs.yaml": JOBS, "company.ics": ICS}.items():
        (folder / name).write_text(text)
    return folder


def test_the_schema_takes_these_files(service):
    validator = jsonschema_rs.validator_for(job_file_schema())
    assert [validator.is_valid(yaml.safe_load(text)) for text in (SHARED, JOBS)] == [True, True]
    assert not validator.is_valid({"secrets": {"A": {"value": "plain"}}})


def test_check_needs_no_values_and_touches_no_database(jobclock, folder, monkeypatch):
    monkeypatch.setenv("JOBCLOCK_DB", f"sqlite:///{folder}/never.db")
    assert jobclock("check", folder, "--strict").out == "Errors: 0. Warnings: 0.\n"
    assert not (folder / "never.db").exists()
    (folder / "jobs.yaml").write_text(JOBS.replace("[DB_PASSWORD]", "[DB_PASWORD]"))
    assert "jobs.yaml:4" in jobclock("check", folder).err
    jobclock("check", folder, "--strict", code=2)


@pytest.mark.parametrize(
    ("old", "new", "place", "code"),
    [
        ("country: DE", "country: XX", "shared.yaml:2", "unknown_country"),
        ("company.ics", "gone.ics", "shared.yaml:2", "named_file"),
        ("{from_env: OPS_URL}", "nonsense", "shared.yaml:4", "bad_channel_url"),
        ("{from_file: db.secret}", "hunter2", "shared.yaml:6", "secret_in_file"),
        ("[closed]", "[open]", "jobs.yaml:6", "calendar_not_found"),
        ("{every: 1h}", "{after: [report]}", "jobs.yaml:15", "follow_up_cycle"),
        ("{every: 1h}", "{pool: none}", "jobs.yaml:15", "pool_not_found"),
        ("{every: 1h}", "{every: often}", "jobs.yaml:15", "bad_duration"),
        ("report: {every", "reprot: {every", "jobs.yaml:15", "job_not_in_file"),
        ("pools: {db: 4}", "secrets: {DB_PASSWORD: {}}", "shared.yaml:6", "already_defined"),
    ],
)
def test_check_finds_a_mistake_in_any_environment(jobclock, folder, old, new, place, code):
    for name, text in {"shared.yaml": SHARED, "jobs.yaml": JOBS}.items():
        (folder / name).write_text(text.replace(old, new))
    printed = jobclock("check", folder, "--json", code=2).out
    found = [
        (f"{each['file']}:{each['line']}", each["code"]) for each in json.loads(printed)["errors"]
    ]
    assert found == [(f"{folder}/{place}", code)]
    assert "hunter2" not in printed


def test_apply_for_an_environment_and_an_export_that_changes_nothing(jobclock, folder, monkeypatch):
    staging = ("apply", folder, "--environment", "staging")
    assert "jobs.yaml:10" in jobclock("apply", folder, "--environment", "stagign", code=2).err
    refused = jobclock(*staging, code=2).err
    assert "shared.yaml:4" in refused
    assert "OPS_URL" in refused
    assert "+ secrets.DB_PASSWORD" in jobclock(*staging, "--check", code=3).out

    monkeypatch.setenv("OPS_URL", "json://127.0.0.1:9/hunter2")
    (folder / "db.secret").write_text("hunter2\r\n")
    jobclock(*staging)
    jobclock(*staging, "--check")
    assert "staging 1 7" in jobclock("run", "report", "--wait").out
    assert (jobclock.json("show", "report")["every"], jobclock.json("pools")[0]["limit"]) == (
        "1h",
        1,
    )

    exported = jobclock("export").out
    assert "hunter2" not in exported
    assert yaml.safe_load(exported).keys() == {"pools", "calendars", "channels", "secrets", "jobs"}
    assert "Changed: 0" in jobclock("apply", "-", stdin=exported.encode()).out
    (folder / "db.secret").write_text("hunter3")
    changed = jobclock(*staging).out
    assert "value: changed, and not shown" in changed
    assert "hunter" not in changed
