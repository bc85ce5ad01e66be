"""An application's jobs and calls on a real service."""

import asyncio
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from sqlalchemy import create_engine, make_url, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from jobclock import InvalidJobError, JobclockError
from tests.support.waiting import wait_for

on_sqlite = pytest.mark.parametrize("service", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("service", ["postgresql"], indirect=True)

MAIL = """
    @app.job(overlap="allow")
    async def mail(to):
        print("to", to)
"""


def keys(service, job):
    return [call["key"] for call in service.call("GET", f"/jobs/{job.name}/calls")["items"]]


def finished(service, job, key):
    def run():
        return service.call("GET", f"/jobs/{job.name}/why", call=key)["run"]

    found = service.finished(wait_for(run)["id"])
    return found | {"output": service.output(found["id"])}


def test_calls_are_scheduled_replaced_cancelled_and_run(linked, write_app):
    shop = write_app(MAIL)
    with pytest.raises(JobclockError, match=r"app\.sync"):
        shop.mail.schedule(args=["early"])
    assert (shop.app.sync(), shop.app.sync()) == ({shop.mail.name: "create"}, {})

    async def paid():
        await shop.mail.schedule_async(args=["never"], delay="2h", key="orders/7 é")
        return [await shop.mail.cancel_async("orders/7 é") for _ in range(2)]

    assert asyncio.run(paid()) == [True, False]
    first = shop.mail.schedule(args=["old"], delay="2h", key=8)
    assert shop.mail.schedule(args=["other"], key="8") == first._replace(created=False)
    assert shop.mail.schedule(kwargs={"to": "new"}, key=8, replace=True).replaced
    assert finished(linked, shop.mail, "8")["output"] == "to new\n"
    assert len(linked.runs(shop.mail.name)) == 1


@on_sqlite
def test_a_warm_function_reports_keeps_state_and_is_renewed_by_a_sync(linked, write_app):
    source = """
        @app.job(reuse_process=True)
        def crawl():
            page = int(jobclock.state.get("PAGE", 0)) + STEP
            jobclock.state["PAGE"] = page
            jobclock.progress(page, 100.5, "fetching")
            jobclock.report(page=int(jobclock.state["PAGE"]))
    """
    pages = []
    for step, cleared in (("1", False), ("1", False), ("1", True), ("10", False)):
        shop = write_app(source.replace("STEP", step), "crawler")
        shop.app.sync()
        if cleared:
            linked.call("DELETE", f"/jobs/{shop.crawl.name}/state")
        run = finished(linked, shop.crawl, shop.crawl.schedule().key)
        pages.append(run["values"]["page"])
    assert pages == [1, 2, 1, 11]
    progress = run["attempts"][0]["progress"]
    assert (progress["done"], progress["total"], progress["message"]) == (11, 100.5, "fetching")


@on_sqlite
def test_a_sync_names_the_job_that_is_wrong_and_removes_those_that_are_gone(linked, write_app):
    write_app(MAIL, "changing").app.sync()
    with pytest.raises(InvalidJobError, match=r"^changing\.f: cron: "):
        write_app("@app.job(cron='61 * * * *')\ndef f(): ...", "changing").app.sync()
    emptied = write_app("", "changing").app
    assert (emptied.sync(prune=False), emptied.sync()) == ({}, {"changing.mail": "remove"})


@on_sqlite
def test_the_command_applies_an_application_whose_module_is_called_jobs(linked, tmp_path):
    def apply(reference):
        command = [sys.executable, "-m", "jobclock", "apply", reference]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    head = "from jobclock import App\napp = App('own')\nprint('imported')\napp.start()\n"
    (tmp_path / "jobs.py").write_text(head + "@app.job\ndef hello(): return __name__")
    assert apply("jobs:app").stdout.startswith("+ own.hello")
    assert linked.output(linked.finished(linked.start("own.hello"))["id"]) == "imported\njobs\n"
    assert linked.call("GET", "/jobs/own.hello")["source"] == "own"
    (tmp_path / "bad.py").write_text(head + "@app.job(timeout='soon')\ndef late(): ...")
    (tmp_path / "broken.py").write_text("\n1 / 0")
    for reference, words in {
        "bad:app": "bad:app: own.late: timeout: “soon”",
        "broken:app": f"division by zero ({tmp_path}/broken.py:2)",
        "jobs:hello": "not a jobclock.App",
    }.items():
        assert words in " ".join(apply(reference).stderr.split())


@pytest.fixture
def engine(linked):
    engine = create_engine(make_url(linked.env["JOBCLOCK_DB"]).set(drivername="postgresql+psycopg"))
    yield engine
    engine.dispose()


@on_postgres
def test_calls_commit_and_roll_back_with_the_applications_transaction(linked, write_app, engine):
    shop = write_app(MAIL)
    shop.app.sync()
    with Session(engine) as session:
        shop.mail.schedule(args=["undone"], key="undone", connection=session)
        session.rollback()
        # The application has a schema of its own, with a table of the same name as ours.
        session.execute(text("CREATE SCHEMA own; CREATE TABLE own.jobs (); SET search_path = own"))
        first = shop.mail.schedule(args=["x"], delay="2h", key="later", connection=session)
        again = shop.mail.schedule(args=["y"], key="later", connection=session)
        assert (again, keys(linked, shop.mail)) == (first._replace(created=False), [])
        session.commit()
        assert shop.mail.cancel("later", connection=session)
        session.rollback()
    assert keys(linked, shop.mail) == ["later"]
    with engine.begin() as connection:
        at = datetime.now(UTC)
        call = shop.mail.schedule(
            args=["é"], at=at, key="later", replace=True, connection=connection
        )
    assert (call.replaced, call.due_at) == (True, at)
    assert finished(linked, shop.mail, "later")["output"] == "to é\n"
    assert len(linked.runs(shop.mail.name)) == 1


@on_postgres
def test_a_call_that_is_being_cancelled_holds_up_no_other(linked, write_app, engine):
    shop = write_app(MAIL)
    shop.app.sync()
    linked.call("POST", f"/jobs/{shop.mail.name}/pause", {})
    for key in ("first", "second"):
        shop.mail.schedule(args=[key], key=key)
    with engine.connect() as connection:
        assert shop.mail.cancel("first", connection=connection)
        linked.call("POST", f"/jobs/{shop.mail.name}/resume")
        assert finished(linked, shop.mail, "second")["status"] == "succeeded"
    assert finished(linked, shop.mail, "first")["status"] == "succeeded"


@on_postgres
@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
def test_an_async_session(linked, write_app, engine, driver):
    shop = write_app(MAIL)
    shop.app.sync()

    async def order():
        own = create_async_engine(engine.url.set(drivername=f"postgresql+{driver}"))
        async with AsyncSession(own) as session, session.begin():
            with pytest.raises(JobclockError, match="schedule_async"):
                shop.mail.schedule(args=["x"], connection=session)
            for key, when in (("a", {"delay": "1h"}), ("b", {"at": "2099-01-01T00:00Z"})):
                await shop.mail.schedule_async(args=["x"], key=key, connection=session, **when)
            assert await shop.mail.cancel_async("a", connection=session)
        await own.dispose()

    asyncio.run(order())
    assert keys(linked, shop.mail) == ["b"]


@on_postgres
def test_a_connection_to_another_database_is_refused(write_app, engine):
    mail = write_app(MAIL).mail
    for url, code in (
        (engine.url.set(database="postgres"), "other_database"),
        ("sqlite://", "bad_connection"),
    ):
        other = create_engine(url)
        with other.connect() as connection, pytest.raises(JobclockError) as refusal:
            mail.schedule(args=["x"], connection=connection)
        other.dispose()
        assert refusal.value.code == code
