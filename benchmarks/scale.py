"""A large database: 100,000 jobs and 1,000,000 past runs, on SQLite."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from statistics import median
from typing import Any

from sqlalchemy import exists, func, insert, literal, select, update

from benchmarks.bursts import NewDatabase, peer
from benchmarks.figures import Burst
from benchmarks.ours import Cluster, cluster
from jobs.store.db.schema import attempts, jobs, runs
from jobs.store.db.transaction import Transaction
from tests.support.waiting import wait_for

JOBS = 100_000
RUNS_PER_JOB = 10


def measure(sqlite: NewDatabase) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    with cluster(sqlite()) as small:
        figures["small database"] = _responsiveness(small)
    url = sqlite()
    with cluster(url) as large:
        figures["storing, s"] = {
            "jobclock": _seconds(lambda: large.store_jobs(JOBS)),
            "APScheduler": peer("apscheduler_storing", JOBS, "no-op", sqlite())[0],
        }
        figures["idle after the apply"] = large.idle_cost()
        add_history(large, days=RUNS_PER_JOB)
    with cluster(url) as large:
        figures["idle after a restart"] = large.idle_cost()
        figures["large database"] = _responsiveness(large)
        with large.database.write() as tx:
            oldest = select(func.min(runs.c.id)).scalar_subquery()
            # Runs of deleted jobs, since a job keeps its last twenty however old they are.
            tx.execute(
                update(runs).where(runs.c.id < oldest + JOBS).values(job_id="gone-" + runs.c.job_id)
            )
    with cluster(url, retention=f"{RUNS_PER_JOB * 24 - 12}h") as large, _probed(large) as answers:
        (pruned,) = wait_for(lambda: large.api.events("history.pruned"), seconds=600)
    figures["API during a prune"] = _summary(answers) | {"pruned": pruned["runs"]}
    return figures


def _responsiveness(running: Cluster) -> dict[str, Any]:
    running.warm_up()
    bursts = [Burst.of(running.burst(1000, "no-op")).p99_ms for _ in range(3)]
    with _probed(running) as answers:
        running.burst(1000, "no-op")

    def page(path: str) -> float:
        return median(_seconds(lambda: running.api.call("GET", path)) for _ in range(21)) * 1000

    return {
        "burst_p99_ms": median(bursts),
        "page_of_jobs_ms": page("/jobs"),
        "page_of_runs_ms": page("/runs"),
        "API during a burst": _summary(answers),
    }


def add_history(running: Cluster, *, days: int) -> None:
    """Write a run a day for each job straight into the tables. Running them would take minutes."""
    with running.database.write() as tx:
        for age in range(days, 0, -1):
            when = literal(tx.now - timedelta(days=age), runs.c.due_at.type)
            past = {
                "job_id": jobs.c.id,
                "job_name": jobs.c.name,
                "job_version": jobs.c.version,
                "trigger": literal("schedule"),
                "status": literal("succeeded"),
                **dict.fromkeys(["due_at", "started_at", "finished_at"], when),
            }
            tx.execute(insert(runs).from_select(list(past), select(*past.values())))
        add_attempts(tx)


def add_attempts(tx: Transaction) -> None:
    """Give each run that has no attempt one."""
    tried = {
        "run_id": runs.c.id,
        **{
            name: runs.c[name]
            for name in ("job_id", "due_at", "status", "started_at", "finished_at")
        },
        **dict.fromkeys(["task", "sort_order", "exit_code"], literal(0)),
        **dict.fromkeys(["number", "task_count"], literal(1)),
        **dict.fromkeys(["claim", "node"], literal("past")),
    }
    tx.execute(
        insert(attempts).from_select(
            list(tried),
            select(*tried.values()).where(~exists().where(attempts.c.run_id == runs.c.id)),
        )
    )


@contextmanager
def _probed(running: Cluster) -> Iterator[list[float]]:
    """Asks for a page of runs again and again, and keeps how long each answer took."""
    answers: list[float] = []
    done = threading.Event()

    def probe() -> None:
        while not done.wait(0.05):
            answers.append(_seconds(lambda: running.api.call("GET", "/runs", limit=10)))

    prober = threading.Thread(target=probe)
    prober.start()
    try:
        yield answers
    finally:
        done.set()
        prober.join()


def _summary(answers: list[float]) -> dict[str, float]:
    return {"answers": len(answers), "slowest_ms": max(answers) * 1000}


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
