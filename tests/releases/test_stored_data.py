"""A real release fills a database and is killed. Today's code then opens that database whole."""

import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import product
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import NullPool, create_engine, inspect, make_url, text

from jobs.admin.admin import Admin
from jobs.app import open_vault
from jobs.settings import Settings
from jobs.store.db.database import Database
from jobs.store.db.migrate import VERSION_TABLE, migrate
from jobs.store.store import Store
from jobs.web.site import create_site
from tests.releases.console import Console
from tests.releases.records import NIGHTLY, SECRET, filled_service
from tests.support.served import TOKEN, set_clock
from tests.support.waiting import wait_for

FESS_LISTS = ["/api/admin/scheduler/settings", "/api/admin/joblog/logs"]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def written(request, release, webhook, tmp_path_factory):
    """What the release left behind, and what it answered just before its end."""
    folder = tmp_path_factory.mktemp("released")
    on_sqlite = request.param == "sqlite"
    url = "" if on_sqlite else request.getfixturevalue("postgres").new_database()
    with filled_service(release, folder, url, webhook, python=release.python) as filled:
        service, now = filled.service, datetime.now(UTC)
        schemas = service.api.get(f"{service.url}/openapi.json").json()
        answers = {
            address: answer(service.api.get(service.url + address))
            for address in addresses(service, schemas["paths"], now)
        }
    return SimpleNamespace(
        home=folder / "home",
        url=url,
        at=now,
        answers=answers,
        schemas=schemas["components"]["schemas"],
        token=filled.token,
        cookies=filled.cookies,
    )


@pytest.fixture
def database_url(written, request, tmp_path):
    """Each test gets its own copy of the release's data folder and database."""
    home = shutil.copytree(written.home, tmp_path / "home")
    if not written.url:
        return f"sqlite:///{home}/jobclock.db"
    postgres = request.getfixturevalue("postgres")
    url = postgres.new_database()
    source, copy = make_url(written.url).database, make_url(url).database
    with postgres.connect() as connection:
        connection.execute(f"DROP DATABASE {copy}")
        connection.execute(f"CREATE DATABASE {copy} TEMPLATE {source}")
    return url


def addresses(service, paths, now):
    """Every address that the release's API can GET, for every job and run, and Fess's lists."""
    jobs = [job["id"] for job in service.call("GET", "/jobs")["items"]]
    runs = [run["id"] for run in service.call("GET", "/runs", limit=1000)["items"]]
    since, until = (f"{now + timedelta(days=days):%FT%TZ}" for days in (1, 3))
    queries = {"diff": "?before=1&after=1", "forecast": f"?since={since}&until={until}"}
    return FESS_LISTS + sorted(
        {
            path.format(job=job, id=run, version=1) + queries.get(path.rpartition("/")[2], "")
            for path, job, run in product(paths, jobs, runs)
            if path.startswith("/api/v1/") and "get" in paths[path]
        }
    )


def answer(response):
    assert response.is_success, response.text
    return response.json() if "json" in response.headers["Content-Type"] else response.text


def differences(before, after, place):
    """Where `after` does not say what `before` said. It may have more fields."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            if key not in after:
                yield f"{place}.{key} is gone"
            elif key == "schedule_description" and (before["after"] or before["after_failure"]):
                # The release said "On demand only", which was wrong for a follower.
                if not all(
                    name in after[key] for name in before["after"] + before["after_failure"]
                ):
                    yield f"{place}.{key} does not name the jobs that it follows"
            elif key == "detail":
                # The wording is free, but a parameter that is no longer found shows as "?".
                if after[key].count("?") > value.count("?"):
                    yield f"{place}.{key}: {value!r} became {after[key]!r}"
            elif key != "heartbeat_at":  # The release's heart went on beating after it answered.
                yield from differences(value, after[key], f"{place}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif before != after:
        yield f"{place}: {before!r} became {after!r}"


def stored_rows(url):
    """Each table's rows as the database has them, in the order of their keys."""
    rows = {}
    with create_engine(url, poolclass=NullPool).connect() as connection:
        inspector = inspect(connection)
        for table in set(inspector.get_table_names()) - {VERSION_TABLE}:
            key = ", ".join(inspector.get_pk_constraint(table)["constrained_columns"])
            found = connection.execute(text(f"SELECT * FROM {table} ORDER BY {key}"))
            rows[table] = [dict(row) for row in found.mappings()]
    return rows


def test_the_release_wrote_every_kind_of_record(written, database_url):
    rows = stored_rows(database_url)
    assert [table for table in rows if not rows[table]] == []
    for column, schema in (("status", "Status"), ("trigger", "Trigger")):
        assert {run[column] for run in rows["runs"]} == set(written.schemas[schema]["enum"])


def test_migrating_keeps_every_row(database_url):
    before = stored_rows(database_url)
    with closing(Database(database_url)) as database:
        migrate(database)
    after = stored_rows(database_url)
    for table, rows in before.items():
        assert [{column: row[column] for column in rows[0]} for row in after[table]] == rows, table


def test_every_answer_stays_the_same(written, database_url, tmp_path):
    """The site runs without the service's duties, which would move the runs on."""
    settings = Settings(home=tmp_path / "home", timezone="UTC", admin_token=TOKEN)
    with closing(Store(database_url, clock=lambda: written.at)) as database:
        migrate(database)
        site = create_site(Admin(database, settings, open_vault(settings)), lambda: None)
        client = TestClient(site, headers={"Authorization": f"Bearer {TOKEN}"})
        changed = [
            difference
            for address, before in written.answers.items()
            for difference in differences(before, answer(client.get(address)), address)
        ]
    assert changed == []


def test_tokens_sign_ins_and_passwords_still_work(written, serve):
    service = serve()
    as_operator = {"Authorization": f"Bearer {written.token}"}
    assert service.api.post("/jobs/tasks/runs", headers=as_operator).is_success
    assert service.api.get("/tokens", headers=as_operator).status_code == 403
    with Console(service, written.cookies) as admin, Console(service) as viewer:
        assert admin.is_signed_in()
        assert not viewer.is_signed_in()
        assert viewer.sign_in("vera")


def test_jobs_go_on_with_their_secrets_and_channels(written, serve, webhook, tmp_path):
    name = NIGHTLY["name"]
    (nightly,) = (job for job in written.answers["/api/v1/jobs"]["items"] if job["name"] == name)
    set_clock(tmp_path, datetime.fromisoformat(nightly["next_run_at"]))
    webhook.bodies.clear()
    service = serve(shifted_clock=True, node_timeout="6s")

    (run,) = wait_for(lambda: service.runs(name, since=nightly["next_run_at"], status="succeeded"))
    assert run["due_at"] == nightly["next_run_at"]
    assert service.output(run["id"]) == f"today {len(SECRET)}\n"

    again = service.api.post(
        f"/jobs/{name}/runs",
        json={"params": {"DAY": "Monday"}},
        headers={"Idempotency-Key": "once"},
    )
    assert again.json()["id"] < run["id"]

    service.call("PUT", "/pools/closed", {"limit": 4})
    wait_for(lambda: len(service.runs("waits", status="succeeded")) == 30)

    wait_for(lambda: service.runs("endless")[-1]["status"] == "lost")

    # The release told the channel that this job fails, so its first success is news.
    service.call("PATCH", "/jobs/fails", {"script": "true"})
    service.start("fails")
    wait_for(lambda: any("fails" in body for body in webhook.bodies))
    assert service.call("GET", "/alerts", job="fails")["items"][0]["kind"] == "recovered"

    assert service.call("GET", "/jobs/paused")["pause"]["reason"]["detail"] == "Moving house"
