"""One burst on a peer, in a process of its own. It prints each start's lateness as JSON.

python -m benchmarks.peers PEER COUNT WORK [URL]
"""

import asyncio
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from apscheduler.executors.pool import ThreadPoolExecutor as JobThreads
from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import create_engine, event

from benchmarks.figures import check_in_time, due_in

THREADS = 32
_TRIAL_JOBS = 200  # To learn how long storing the real ones will take.
starts: list[float] = []
all_started = threading.Event()


def run(work: str, count: int) -> None:
    """A shell's start is taken as ours is: when it has been spawned."""
    process = subprocess.Popen(["/bin/sh", "-c", "/bin/true"]) if work == "shell" else None
    starts.append(time.time())
    if len(starts) >= count:
        all_started.set()
    if process:
        process.wait()


def paused_scheduler(url: str) -> Any:
    store = MemoryJobStore()
    if url:
        engine = create_engine(url)
        if engine.dialect.name == "sqlite":
            tuning = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
            event.listen(engine, "connect", lambda connection, _: connection.executescript(tuning))
        store = SQLAlchemyJobStore(engine=engine)
    scheduler = BackgroundScheduler(
        timezone=UTC,
        jobstores={"default": store},
        executors={"default": JobThreads(THREADS)},
        job_defaults={"misfire_grace_time": None},
    )
    scheduler.start(paused=True)
    return scheduler


def _add_jobs(scheduler: Any, count: int, work: str, due: datetime) -> None:
    when = {"hour": due.hour, "minute": due.minute, "second": due.second}
    for number in range(count):
        scheduler.add_job("__main__:run", "cron", [work, count], id=str(number), **when)


def apscheduler(count: int, work: str, url: str = "") -> list[float]:
    scheduler = paused_scheduler(url)
    began = time.monotonic()
    _add_jobs(scheduler, _TRIAL_JOBS, work, due_in(36_000))
    seconds_a_job = (time.monotonic() - began) / _TRIAL_JOBS
    scheduler.remove_all_jobs()
    due = due_in(1.5 + 2.5 * seconds_a_job * count)
    _add_jobs(scheduler, count, work, due)
    scheduler.resume()
    check_in_time(due)
    all_started.wait()
    scheduler.shutdown()
    return [start - due.timestamp() for start in starts]


def apscheduler_storing(count: int, work: str, url: str) -> list[float]:
    """The seconds that it takes, with the scheduler paused, which is its quickest."""
    scheduler = paused_scheduler(url)
    began = time.monotonic()
    _add_jobs(scheduler, count, work, due_in(36_000))
    return [time.monotonic() - began]


def pgqueuer(count: int, work: str, url: str) -> list[float]:
    import asyncpg
    from pgqueuer import AsyncpgDriver, Queries, SchedulerManager

    async def burst() -> list[float]:
        queries = Queries(AsyncpgDriver(await asyncpg.connect(url.replace("+psycopg", ""))))
        await queries.install()
        manager = SchedulerManager(queries)

        async def job(schedule: object) -> None:
            run(work, count)
            if all_started.is_set():
                manager.shutdown.set()

        due = due_in(3 + count / 400)
        for number in range(count):
            manager.schedule(str(number), f"{due.minute} {due.hour} * * * {due.second}")(job)
        check_in_time(due)
        await manager.run()
        return [start - due.timestamp() for start in starts]

    return asyncio.run(burst())


def spawning(count: int, work: str) -> list[float]:
    began = time.time()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(run, [work] * count, [count] * count))
    return [start - began for start in starts]


if __name__ == "__main__":
    peer, size, *rest = sys.argv[1:]
    print(json.dumps(globals()[peer](int(size), *rest)))
