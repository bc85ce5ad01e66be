"""Many jobs due at once, on jobclock and on its peers."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from benchmarks.figures import Burst
from benchmarks.ours import cluster

NewDatabase = Callable[[], str]


def peer(name: str, count: int, work: str, *url: str) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.peers", name, str(count), work, *url]
    result: list[float] = json.loads(subprocess.check_output(command))
    return result


def measure(
    sqlite: NewDatabase, postgres: NewDatabase, *, repeats: int, size: int
) -> dict[str, Any]:
    """Each contender's median. They take turns, so that a slow minute hits them all."""
    gaps: dict[str, list[float]] = {"no-op": [], "shell": []}
    costs: dict[str, list[dict[str, float]]] = {"no-op": [], "shell": []}

    def ours(
        database: NewDatabase, work: str, *, nodes: int = 1, distinct: bool = False
    ) -> list[float]:
        with cluster(database(), nodes) as running:
            running.warm_up()
            lateness = running.burst(size, work, distinct=distinct)
            gaps[work] += running.witness_gaps
            if database is sqlite and not distinct:
                costs[work].append(running.microseconds_a_run)
        return lateness

    def theirs(name: str, work: str, *databases: NewDatabase) -> list[float]:
        return peer(name, size, work, *(database() for database in databases))

    contenders = {
        "no-op: jobclock, SQLite": partial(ours, sqlite, "no-op"),
        "no-op: APScheduler, SQLite": partial(theirs, "apscheduler", "no-op", sqlite),
        "no-op: APScheduler, in memory": partial(theirs, "apscheduler", "no-op"),
        "no-op: jobclock, PostgreSQL": partial(ours, postgres, "no-op"),
        "no-op: APScheduler, PostgreSQL": partial(theirs, "apscheduler", "no-op", postgres),
        "no-op: PgQueuer, PostgreSQL": partial(theirs, "pgqueuer", "no-op", postgres),
    }
    if size <= 1000:
        contenders |= {
            "no-op: jobclock, PostgreSQL, 3 nodes": partial(ours, postgres, "no-op", nodes=3),
            "no-op: jobclock, SQLite, distinct crons": partial(
                ours, sqlite, "no-op", distinct=True
            ),
            "shell: jobclock, SQLite": partial(ours, sqlite, "shell"),
            "shell: APScheduler, SQLite": partial(theirs, "apscheduler", "shell", sqlite),
            "shell: spawning alone": partial(theirs, "spawning", "shell"),
        }
    rounds = [{name: Burst.of(run()) for name, run in contenders.items()} for _ in range(repeats)]
    medians = {
        name: Burst(*map(median, zip(*(each[name] for each in rounds), strict=True)))._asdict()
        for name in contenders
    }
    checked = {
        work: {
            "checked": len(seen),
            "least_ms": min(seen) * 1000,
            "median_ms": median(seen) * 1000,
            "most_ms": max(seen) * 1000,
        }
        for work, seen in gaps.items()
        if seen
    }
    spent = {
        work: {process: median(each[process] for each in seen) for process in seen[0]}
        for work, seen in costs.items()
        if seen
    }
    return {
        "medians": medians,
        "p99_ms of each round": {
            name: [round(each[name].p99_ms) for each in rounds] for name in contenders
        },
        "script time minus recorded start": checked,
        "microseconds of processor time a run, SQLite": spent,
    }
