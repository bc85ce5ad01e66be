"""Lateness outside a burst: one job alone, and a long steady load."""

import time
from datetime import timedelta
from statistics import median
from typing import Any

import psutil

from benchmarks.figures import due_in, percentile
from benchmarks.ours import WORK, cluster
from jobs.store.db.schema import runs

EVERY_SECOND = "* * * * * *"


def lone(url: str, *, seconds: int) -> dict[str, float]:
    with cluster(url) as running:
        start = due_in(2)
        end = start + timedelta(seconds=seconds - 1)
        running.api.add("/bin/true", cron=EVERY_SECOND, not_before=str(start), not_after=str(end))
        time.sleep(seconds + 2)
        lateness = running.lateness(seconds, runs.c.due_at >= start)
    return {"median_ms": median(lateness) * 1000, "p99_ms": percentile(lateness, 99) * 1000}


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
