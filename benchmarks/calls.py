"""Delayed calls: a burst of them, a million that wait, and scheduling one beside the peers."""

import time
from collections import defaultdict
from collections.abc import Callable
from statistics import median
from subprocess import check_output
from sys import executable
from typing import Any

import procrastinate
from sqlalchemy import create_engine, make_url

import jobclock
from benchmarks import peers, work
from benchmarks.bursts import NewDatabase
from benchmarks.figures import check_in_time, due_in, percentile
from benchmarks.ours import WORK, Cluster, cluster
from jobs.store.db.schema import runs
from tests.support.served import TOKEN

BURST, WAITING, SCHEDULED = 1000, 1_000_000, 300
_IMPORT = "import time; t = time.time(); from jobclock import *; App('a'); print(time.time() - t)"


def measure(sqlite: NewDatabase, postgres: NewDatabase, *, repeats: int) -> dict[str, Any]:
    imports = [float(check_output([executable, "-c", _IMPORT])) for _ in range(9)]
    return {
        "import, ms": median(imports) * 1000,
        "SQLite": _on(sqlite, repeats),
        "PostgreSQL": _on(postgres, repeats),
    }


def _on(new_database: NewDatabase, repeats: int) -> dict[str, Any]:
    with cluster(url := new_database()) as running:
        running.warm_up()
        running.api.add(name="called", overlap="allow", **WORK["no-op"])
        figures = {"empty": _responsiveness(running, repeats)}
        figures["scheduling one, median ms"] = _scheduling(running, url, new_database)
        began = time.monotonic()
        for first in range(0, WAITING, 1000):
            calls = [{"delay": 86_400 + n} for n in range(first, first + 1000)]
            running.api.call("POST", "/jobs/called/calls", {"calls": calls})
        stored = {"calls stored a second": WAITING / (time.monotonic() - began)}
        figures["a million waiting"] = _responsiveness(running, repeats) | stored
    return figures


def _responsiveness(running: Cluster, repeats: int) -> dict[str, float]:
    rounds = defaultdict(list)
    for _ in range(repeats):
        rounds["p99 of 1,000 jobs, ms"].append(percentile(running.burst(BURST, "no-op"), 99) * 1000)
        rounds["p99 of 1,000 calls, ms"].append(percentile(_burst(running), 99) * 1000)
    pages = {
        f"GET {path}, ms": _median_ms(lambda path=path: running.api.call("GET", path), 15)
        for path in ("/jobs", "/runs", "/jobs/called", "/jobs/called/calls", "/attention")
    }
    return {name: median(figures) for name, figures in rounds.items()} | pages


def _burst(running: Cluster) -> list[float]:
    due = due_in(2)
    running.api.call("POST", "/jobs/called/calls", {"calls": [{"at": due.isoformat()}] * BURST})
    check_in_time(due)
    time.sleep(due.timestamp() + 0.5 - time.time())
    return running.lateness(BURST, runs.c.due_at == due)


def _scheduling(running: Cluster, url: str, new_database: NewDatabase) -> dict[str, float]:
    app = jobclock.App("bench", url=running.api.url, token=TOKEN)
    job = app.job(work.items)
    app.sync()
    scheduler, later = peers.paused_scheduler(new_database()), due_in(86_400)
    figures = {
        "jobclock": _median_ms(lambda: job.schedule(args=[1], at=later)),
        "APScheduler": _median_ms(
            lambda: scheduler.add_job(work.items, "date", run_date=later, args=[1])
        ),
    }
    scheduler.shutdown()
    if url.startswith("sqlite"):
        return figures
    engine = create_engine(make_url(url).set(drivername="postgresql+psycopg"))

    def in_transaction() -> None:
        with engine.begin() as connection:
            job.schedule(args=[1], at=later, connection=connection)

    figures["jobclock, with connection"] = _median_ms(in_transaction)
    engine.dispose()
    plain_url = make_url(new_database()).set(drivername="postgresql").render_as_string(False)
    theirs = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(conninfo=plain_url))
    task = theirs.task(work.items)
    with theirs.open():
        theirs.schema_manager.apply_schema()
        figures["Procrastinate"] = _median_ms(
            lambda: task.configure(schedule_at=later).defer(count=1)
        )
    return figures


def _median_ms(act: Callable[[], object], times: int = SCHEDULED) -> float:
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        act()
        seconds.append(time.perf_counter() - began)
    return median(seconds) * 1000
