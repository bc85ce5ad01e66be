"""Bursts on real jobclock services, with default settings."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from sqlalchemy import func, select

from benchmarks.figures import check_in_time, due_in
from jobs.store.db.database import Database
from jobs.store.db.schema import attempts, output_chunks, run_is_active, runs
from tests.support.served import Served

_PATIENCE_SECONDS = 120
ROOT = str(Path(__file__).parent.parent)
WARM = {"script_type": "callable", "reuse_process": True, "workdir": ROOT}
WORK = {
    "no-op": {**WARM, "script": "benchmarks.work:nothing"},
    "shell": {"script": "/bin/true"},
}
# One job in a hundred prints the time at which it really runs.
WITNESS = {"no-op": {**WARM, "script": "time:time"}, "shell": {"script": "date +%s.%N"}}


class Cluster:
    def __init__(self, nodes: Sequence[Served], database: Database) -> None:
        self.nodes = nodes
        self.api = nodes[0]
        self.database = database
        self.witness_gaps: list[float] = []
        """The seconds from a recorded start to the time that its script printed."""
        self.microseconds_a_run: dict[str, float] = {}
        """The processor time of the last burst on the first node, by process."""

    def warm_up(self) -> None:
        """Start a warm process in every slot."""
        tasks = 32 * len(self.nodes)
        self.api.execute("time:sleep", args=[0.3 + 0.3 * len(self.nodes)], tasks=tasks, **WARM)

    def store_jobs(self, count: int) -> None:
        """They are daily jobs, and not due for the next ten hours."""
        cron = f"{due_in(36_000):%-M %-H} * * *"
        jobs = [{"name": f"stored-{n}", "script": "true", "cron": cron} for n in range(count)]
        self.api.api.timeout = None
        self.api.call("POST", "/apply", {"jobs": jobs})

    def burst(self, count: int, work: str, *, distinct: bool = False) -> list[float]:
        """The lateness of `count` jobs that are due at once."""
        due = due_in(4 + count / (350 if distinct else 700))
        crons = _distinct_crons(due) if distinct else [f"{due:%-S %-M %-H} * * *"] * count
        jobs = [
            {"name": f"burst-{n}", "cron": cron, **(WORK if n % 100 else WITNESS)[work]}
            for n, cron in enumerate(islice(crons, count))
        ]
        self.api.call("POST", "/apply", {"jobs": jobs})
        check_in_time(due)
        time.sleep(due.timestamp() - 0.1 - time.time())
        before = self._processor_seconds()
        time.sleep(0.1 + count / 2000)
        lateness = self.lateness(count, runs.c.due_at == due)
        self.microseconds_a_run = {
            name: (seconds - before[name]) * 1e6 / count
            for name, seconds in self._processor_seconds().items()
        }
        return lateness

    def lateness(self, count: int, which: Any) -> list[float]:
        """Waits until that many runs have ended, all with success."""
        ended = select(func.count()).select_from(runs).where(which, ~run_is_active)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.scalar(ended) < count:
            if time.monotonic() > deadline:
                raise RuntimeError("The runs did not all end in time.")
            time.sleep(0.5)
        printed = (
            select(attempts.c.started_at, output_chunks.c.data)
            .select_from(runs.join(attempts).join(output_chunks))
            .where(which)
        )
        with self.database.read() as tx:
            found = tx.execute(select(*runs.c["status", "due_at", "started_at"]).where(which)).all()
            self.witness_gaps += [float(text) - at.timestamp() for at, text in tx.execute(printed)]
        if {run.status for run in found} != {"succeeded"}:
            raise RuntimeError("Not every run succeeded.")
        return [(run.started_at - run.due_at).total_seconds() for run in found]

    def idle_cost(self, seconds: int = 15) -> dict[str, float]:
        """Of the first node's service and supervisor."""
        service = psutil.Process(self.api.process.pid)
        processes = [service, *service.children()]
        time.sleep(7)
        before = sum(sum(each.cpu_times()[:2]) for each in processes)
        time.sleep(seconds)
        used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
        return {
            "megabytes": sum(each.memory_info().rss for each in processes) / 1e6,
            "percent_of_a_core": 100 * used / seconds,
        }

    def scalar(self, query: Any) -> Any:
        with self.database.read() as tx:
            return tx.execute(query).scalar()

    def _processor_seconds(self) -> dict[str, float]:
        service = psutil.Process(self.api.process.pid)
        (supervisor,) = service.children()
        alive = sum(sum(each.cpu_times()[:2]) for each in supervisor.children())
        return {
            "service": sum(service.cpu_times()[:2]),
            "supervisor": sum(supervisor.cpu_times()[:2]),
            "scripts": sum(supervisor.cpu_times()[2:4]) + alive,
        }


@contextmanager
def cluster(url: str, nodes: int = 1, *, name: str = "node", **settings: str) -> Iterator[Cluster]:
    with TemporaryDirectory() as folder, ExitStack() as stack:
        served = [
            Served(folder, url, node=f"{name}-{number}", **settings) for number in range(nodes)
        ]
        for node in served:
            stack.callback(node.terminate)
        database = stack.enter_context(closing(Database(url)))
        yield Cluster([node.wait_until_ready() for node in served], database)


def _distinct_crons(due: datetime) -> Iterator[str]:
    """Expressions that differ in their other times, and all fire next at `due`."""
    hours = [(due.hour + step) % 24 for step in range(1, 22)]
    for hour, day, month in product(hours, range(1, 29), (1, 2)):
        yield f"{due:%-S %-M %-H},{hour} {due.day},{day} {due.month},{month} *"
