"""How soon a step follows its need, and how quickly a fan-out starts, beside DBOS."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from itertools import pairwise
from statistics import median
from typing import Any

from benchmarks.bursts import NewDatabase
from benchmarks.figures import percentile
from benchmarks.ours import WARM, WORK, Cluster, cluster
from jobs.model.run import Run
from jobs.store.db.schema import runs

CHAIN, FAN_OUT = 100, 1000


def measure(sqlite: NewDatabase, postgres: NewDatabase, *, repeats: int) -> dict[str, Any]:
    """Each figure is the median of the rounds, in which the contenders take turns."""
    rounds: dict[str, list[float]] = defaultdict(list)
    for _ in range(repeats):
        for database, new in {"SQLite": sqlite, "PostgreSQL": postgres}.items():
            figures = _dbos(new())
            for work in WORK:
                figures |= _ours(new(), work)
            for name, figure in figures.items():
                rounds[f"{database}, {name}"].append(figure)
    return {name: median(figures) for name, figures in rounds.items()}


def _ours(url: str, work: str) -> dict[str, float]:
    with cluster(url) as running:
        running.warm_up()
        plain = running.burst(FAN_OUT, work)
        if work == "no-op":  # Steps have warm processes of their own, since they get JOB_INPUTS.
            sleep = {"name": "sleep", "script": "time:sleep", "args": [0.6], "tasks": 32}
            _run(running, "warm-up", [sleep], work)
        chain = [{"name": f"s{n}", "needs": [f"s{n - 1}"] * (n > 0)} for n in range(CHAIN)]
        steps = _run(running, "chain", chain, work).steps
        listing = {**WARM, "script": "benchmarks.work:items", "args": [FAN_OUT]}
        each = {"name": "each", "needs": ["list"], "for_each": "list.items"}
        first, *tasks = _run(running, "fan", [{"name": "list", **listing}, each], work).attempts
    gaps = [
        (after.started_at - step.finished_at).total_seconds() for step, after in pairwise(steps)
    ]
    starts = [(task.started_at - first.finished_at).total_seconds() for task in tasks]
    plain_figure = {f"{work}: p99 of plain jobs, ms": percentile(plain, 99) * 1000}
    return _figures(work, gaps, starts) | plain_figure


def _run(running: Cluster, name: str, steps: list[dict[str, Any]], work: str) -> Run:
    running.api.call("POST", "/jobs", {"name": name, **WORK[work], "steps": steps})
    run_id = running.api.start(name)
    while not running.scalar(
        runs.select().with_only_columns(runs.c.finished_at).filter_by(id=run_id)
    ):
        time.sleep(0.5)
    run = Run.model_validate(running.api.run(run_id))
    if run.status != "succeeded":
        raise RuntimeError(f"The workflow did not succeed: {run.reason}")
    return run


def _dbos(url: str) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.dbos_peer", url, str(CHAIN), str(FAN_OUT)]
    found = json.loads(subprocess.check_output(command).splitlines()[-1])
    in_a_queue = {"DBOS, through its queue: median gap, ms": median(found["queued_gaps"]) * 1000}
    return _figures("DBOS", found["gaps"], found["starts"]) | in_a_queue


def _figures(name: str, gaps: list[float], starts: list[float]) -> dict[str, float]:
    return {
        f"{name}: median gap, ms": median(gaps) * 1000,
        f"{name}: p99 gap, ms": percentile(gaps, 99) * 1000,
        f"{name}: p99 of a fan-out, ms": percentile(starts, 99) * 1000,
    }
