"""The console's pages with 100 teams, 10,000 jobs and a million runs, on both databases."""

import time
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import Any

import httpx
from sqlalchemy import case, func, insert, literal, select, text

from benchmarks.bursts import NewDatabase
from benchmarks.ours import Cluster, cluster
from benchmarks.scale import add_attempts
from jobs.store.db.schema import attempts, job_health, jobs, runs
from tests.support.visitor import PASSWORD, Page

JOBS = 10_000
TEAMS = 100
DAYS = 100
_LISTS = (
    "/",
    "/jobs",
    "/jobs?q=job",
    "/runs",
    "/runs?status=succeeded",
    "/timeline",
    "/audit",
    "/alerts",
)
_REQUESTS = 9


def measure(sqlite: NewDatabase, postgres: NewDatabase) -> dict[str, Any]:
    return {"SQLite": _on(sqlite()), "PostgreSQL": _on(postgres())}


def _on(url: str) -> dict[str, Any]:
    settings = {"retention": f"{2 * DAYS}d"}
    with cluster(url, **settings) as first:
        _add_jobs(first)
    # The service is away meanwhile, since this one transaction would keep it from its database.
    _add_history(first)
    with (
        cluster(url, **settings) as running,
        _signed_in(running, "admin", role="admin") as admin,
        _signed_in(running, "member", teams={"team-7": "admin"}) as member,
    ):
        pages = {path: _milliseconds(admin, path) for path in _pages()}
        lists = {
            path: {"admin": _milliseconds(admin, path), "team": _milliseconds(member, path)}
            for path in _LISTS
        }
    return {"pages": pages, "lists of a team": lists}


def _milliseconds(browser: httpx.Client, path: str) -> float:
    def once() -> float:
        began = time.perf_counter()
        browser.get(path).raise_for_status()
        return (time.perf_counter() - began) * 1000

    return median(once() for _ in range(_REQUESTS))


def _pages() -> list[str]:
    day = datetime.now(UTC).date() - timedelta(days=DAYS // 2)
    return [
        *("/", "/attention?kind=failing", "/timeline", "/timeline?hours=12"),
        *("/jobs", "/jobs?q=job-99", "/jobs?tag=team-7", "/jobs?state=failing"),
        *(f"/jobs/job-7{part}" for part in ("", "/edit", "/why", "/versions", "/backfill")),
        *("/runs", "/runs?q=job-99", "/runs?status=failed,timed_out,lost", "/runs/500000"),
        f"/runs?since={day}&until={day}",
        *("/alerts", "/audit", "/audit?q=job-99", "/nodes", "/pools", "/calendars", "/channels"),
        *("/calendars/months?name=closed", "/secrets", "/tokens", "/users", "/import"),
    ]


def _add_jobs(running: Cluster) -> None:
    """Each minute of the day has its own schedule."""
    daily = [
        {
            "name": f"job-{n}",
            "script": "true",
            "cron": f"{n % 60} {n // 60 % 24} * * *",
            "tags": [f"team-{n % 20}"],
            "team": f"team-{n % TEAMS}",
        }
        for n in range(JOBS)
    ]
    teams = {f"team-{n}": {"trusted": True} for n in range(TEAMS)}
    running.api.call("POST", "/apply", {"jobs": daily, "teams": teams})
    running.api.call("PUT", "/calendars/closed", {"weekly": [{"days": ["sat", "sun"]}]})


def _add_history(stopped: Cluster) -> None:
    """Give each job a run a day. One in fifty jobs always fails."""
    fails = jobs.c.name.like("%00") | jobs.c.name.like("%50")
    status = case((fails, "failed"), else_="succeeded")
    with stopped.database.write() as tx:
        for table in (attempts, runs):  # Some jobs were due while the others were added.
            tx.execute(table.delete())
        for days in range(DAYS, 0, -1):
            ago = timedelta(days=days)
            # SQLite holds a time as a count of microseconds.
            step = f"interval '{days} days'" if tx.on_postgres else ago // timedelta(microseconds=1)
            due = text(f"next_run_at - {step}")
            past = {
                "job_id": jobs.c.id,
                "job_name": jobs.c.name,
                "job_version": jobs.c.version,
                "trigger": literal("schedule"),
                "status": status,
                **dict.fromkeys(["due_at", "started_at", "finished_at"], due),
            }
            in_order = select(*past.values()).order_by(jobs.c.next_run_at)
            tx.execute(insert(runs).from_select(list(past), in_order))
        add_attempts(tx)
        last_run = select(func.max(runs.c.id)).where(runs.c.job_id == jobs.c.id).scalar_subquery()
        health = select(jobs.c.id, status, last_run, case((fails, DAYS), else_=0))
        tx.execute(job_health.delete())
        columns = ["job_id", "last_status", "last_run_id", "failures"]
        tx.execute(insert(job_health).from_select(columns, health))
        if tx.on_postgres:  # Autovacuum would have done this long ago.
            tx.execute(text("ANALYZE"))


def _signed_in(running: Cluster, name: str, **roles: object) -> httpx.Client:
    user = {"name": name, "password": PASSWORD}
    running.api.call("POST", "/users", user | roles)
    with httpx.Client(base_url=running.api.url) as browser:
        browser.post("/sign-in", data=Page(browser.get("/sign-in")).fields | user)
    return httpx.Client(base_url=running.api.url, cookies=browser.cookies, timeout=60)
