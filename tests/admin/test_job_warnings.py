"""Warnings about jobs that are valid, but will probably not run as they were meant to."""

import json

from fastapi.testclient import TestClient
from sqlalchemy import event

from jobs.admin import job_warnings
from jobs.web.site import create_site
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN


def apply(world, *jobs, served=(), **options):
    request = {"jobs": [{"script": "true", **job} for job in jobs], **options}
    result = world.admin.apply(ADMIN, request, served=served)
    return {change.name: change.warnings for change in result.changes}


def codes(warnings):
    return [warning.code for warning in warnings]


def test_each_way_to_save_or_show_a_job_warns_and_names_the_nearest(world):
    world.admin.secrets.put(ADMIN, "DB_PASSWORD", {"value": "x"})
    world.join("two", labels=["reports"], interpreters={"ruby": "ruby"})
    world.join("web", slots=0)
    cases = [
        ({"secrets": ["db_pasword"]}, "missing_secret", "Did you mean “DB_PASSWORD”?"),
        ({"secrets": ["DB_PASSWORD", "XYZ"]}, "missing_secret", "“XYZ”. The job fails"),
        ({"script_type": "pyhton"}, "missing_script_type", "Did you mean “python”?"),
        ({"script_type": "ruby", "target": "one"}, "missing_script_type", "interpreters"),
        ({"target": "one, Report"}, "missing_target", "Did you mean “reports”?"),
        ({"target": "web"}, "missing_target", "--label"),
        ({"workdir": "work"}, "relative_workdir", "“work”"),
        ({"script": "#!/bin/bash", "env": {"SHELL": "sh"}}, "shell_overrides_shebang", "bash"),
    ]
    for number, (fields, code, text) in enumerate(cases):
        name = f"job-{number}"
        (warning,) = apply(world, {"name": name, **fields}, dry_run=True)[name]
        assert (warning.code, text in warning.detail) == (code, True), warning
        assert world.add(name, **fields).warnings == world.job(name).warnings == [warning]
        assert apply(world, {"name": name, **fields, "tags": ["new"]}) == {name: [warning]}
    sound = {"secrets": ["DB_PASSWORD"], "script_type": "ruby", "target": "Reports"}
    assert world.add("sound", workdir="~/work", **sound).warnings == []


@on_sqlite
def test_a_node_that_does_not_list_its_script_types_may_have_any(world):
    world.sql("UPDATE nodes SET script_types = NULL")
    assert world.add(script_type="groovy").warnings == []


@on_sqlite
def test_served_files_count_this_node_before_it_joins_and_warn_in_the_log(world, monkeypatch):
    logged = []
    monkeypatch.setattr("jobs.admin.apply.log.warning", lambda _, job, detail: logged.append(job))
    world.sql("DELETE FROM nodes")
    here, lost = {"name": "here", "target": world.settings.node}, {"name": "lost", "target": "gpu"}
    apply(world, here, lost, served=["jobs.yaml"])
    assert logged == ["lost"]


@on_sqlite
def test_jobs_with_one_schedule_each_get_their_own_warning(world):
    once = {"at": "2027-01-13T10:00:20Z"}
    found = apply(world, {"name": "runs", **once}, {"name": "paused", "enabled": False, **once})
    assert (codes(found["runs"]), codes(found["paused"])) == ([], ["no_time_left"])


@on_sqlite
def test_more_jobs_cost_no_more_queries_and_a_bounded_search(world, monkeypatch):
    monkeypatch.setattr(job_warnings, "_MOST_COMPARISONS", 10)
    world.admin.secrets.put(ADMIN, "SECRET", {"value": "x"})
    statements, counts = [], []
    event.listen(world.store.engine, "before_cursor_execute", lambda *_: statements.append(1))
    for size in (1, 50):
        jobs = [{"name": f"j{n}", "secrets": [f"SECRET{n}"], "target": "one"} for n in range(size)]
        statements.clear()
        found = apply(world, *jobs, dry_run=True)
        counts.append(len(statements))
    assert counts[0] == counts[1] > 0
    assert sum("Did you mean" in warning.detail for (warning,) in found.values()) == 10


def test_removing_a_secret_names_the_jobs_that_use_it(world):
    name = 'PÄSS"_%'
    api = TestClient(
        create_site(world.admin, dict), headers={"Authorization": "Bearer test-admin-token"}
    )
    for secret in (name, "UNUSED"):
        world.admin.secrets.put(ADMIN, secret, {"value": "x"})
    apply(
        world,
        *({"name": f"夜間-{number:03}", "secrets": [name]} for number in range(100)),
        {"name": "bystander", "env": {name: "UNUSED"}},
        {"name": "earlier", "secrets": [name]},
    )
    apply(world, {"name": "earlier"})
    unused = api.delete("/api/v1/secrets/UNUSED")
    assert (unused.status_code, unused.headers.get("Jobclock-Warnings")) == (204, None)
    used = api.delete("/api/v1/secrets/P%C3%84SS%22_%25")
    (warning,) = json.loads(used.headers["Jobclock-Warnings"])
    assert (used.status_code, warning["code"]) == (204, "secret_in_use")
    assert warning["detail"].startswith("100 jobs use")
    assert "again: 夜間-000, 夜間-001" in warning["detail"]
    assert warning["detail"].endswith("夜間-024, …")
