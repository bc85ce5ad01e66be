"""Lateness outside a burst: one job alone, and a long steady load."""

import time
from datetime import timedelta
from secrets import token_hex
from statistics import median
from typing import Any

import psutil

from benchmarks.bursts import NewDatabase
from benchmarks.figures import due_in, percentile
from benchmarks.ours import WORK, cluster
from jobs.store.db.schema import runs

EVERY_SECOND = "* * * * * *"


REPORTER = """
import itertools, os, time
with open(os.environ["JOB_REPORT"], "a") as report:
    began = time.monotonic()
    for done in itertools.count(100, 100):
        report.write(f"progress={done}/1000000000 Fetching\\npages={done}\\n" * 50)
        report.flush()
        time.sleep(max(began + done / 10_000 - time.monotonic(), 0))
"""


def beside_reports(sqlite: NewDatabase, *, seconds: int) -> dict[str, Any]:
    """A lone job's lateness, without and with a script that reports 10,000 lines a second."""
    return {
        "alone": lone(sqlite(), seconds=seconds),
        "beside it": lone(sqlite(), seconds=seconds, beside=REPORTER),
    }


def keepers(sqlite: NewDatabase, *, seconds: int) -> dict[str, Any]:
    """The memory of a keeper whose script has reported for a while, and what it adds to a start."""
    with cluster(sqlite()) as running:
        job = running.api.add(REPORTER, script_type="python", survive_restart=True, timeout=12)
        run_id = running.api.start(job["id"])
        time.sleep(10)
        children = psutil.Process(running.api.process.pid).children()
        [keeper] = [each for each in children if "keeper" in " ".join(each.cmdline())]
        [watchdog] = [each for each in keeper.children() if each.name() == "sh"]
        memory = {
            f"{name}_{kind}_mb": getattr(process.memory_full_info(), kind) / 1e6
            for name, process in {"keeper": keeper, "watchdog": watchdog}.items()
            for kind in ("rss", "uss")
        }
        running.api.finished(run_id)
    return memory | lone(sqlite(), seconds=seconds, survive_restart=True)


def lone(url: str, *, seconds: int, beside: str | None = None, **fields: Any) -> dict[str, float]:
    with cluster(url, shutdown_grace="0s") as running:
        if beside:
            running.api.start(running.api.add(beside, "beside", script_type="python")["id"])
        start = due_in(2)
        end = start + timedelta(seconds=seconds - 1)
        times = {"cron": EVERY_SECOND, "not_before": str(start), "not_after": str(end)}
        running.api.add("/bin/true", **times, **fields)
        time.sleep(seconds + 2)
        lateness = running.lateness(seconds, runs.c.due_at >= start)
    return {"median_ms": median(lateness) * 1000, "p99_ms": percentile(lateness, 99) * 1000}


def idle(url: str) -> dict[str, Any]:
    """A first start also loads the code that makes the tables and invites the first admin."""
    with cluster(url) as running:
        running.store_jobs(100)
        first = running.idle_cost(seconds=30)
        admin = {"name": "admin", "role": "admin", "password": token_hex()}
        running.api.call("POST", "/users", admin)
    with cluster(url) as running:
        return {"first start": first, "later start": running.idle_cost(seconds=30)}


def soak(url: str, *, minutes: int, per_second: int = 200) -> dict[str, Any]:
    """By minute, the lateness and what the service and its supervisor hold at its end."""
    with cluster(url) as running:
        running.warm_up()
        start = due_in(2)
        job = {**WORK["no-op"], "cron": EVERY_SECOND, "overlap": "allow", "not_before": str(start)}
        running.api.call(
            "POST", "/apply", {"jobs": [{"name": str(n), **job} for n in range(per_second)]}
        )
        service = psutil.Process(running.api.process.pid)
        processes = [service, *service.children()]
        samples = {}
        for minute in range(1, minutes + 1):
            end = start + timedelta(minutes=minute)
            time.sleep(max(end.timestamp() - 0.2 - time.time(), 0))
            sample = {
                "megabytes": sum(each.memory_info().rss for each in processes) / 1e6,
                "descriptors": sum(each.num_fds() for each in processes),
            }
            in_minute = (runs.c.due_at >= end - timedelta(minutes=1)) & (runs.c.due_at < end)
            lateness = running.lateness(60 * per_second, in_minute)
            samples[f"minute {minute}"] = sample | {"p99_ms": percentile(lateness, 99) * 1000}
    return samples
