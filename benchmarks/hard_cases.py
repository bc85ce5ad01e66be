"""Bursts in a full database, and on one that is far away."""

from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from statistics import median
from typing import Any

from sqlalchemy import ColumnElement, Table, Text, cast, insert, literal, make_url, select

from benchmarks.bursts import NewDatabase
from benchmarks.figures import Burst
from benchmarks.ours import cluster
from jobs.store.db.schema import attempts, job_versions, jobs, runs
from jobs.store.db.transaction import Transaction
from tests.faults.wire import Wire

_ROUND_TRIP_SECONDS = 0.02


def full(sqlite: NewDatabase, postgres: NewDatabase, *, repeats: int) -> dict[str, Any]:
    """The p99 of 1,000 no-ops. The three databases of each kind take turns."""
    fillings: dict[str, Callable[[Transaction], None]] = {
        "empty": lambda tx: None,
        "1,000,000 jobs": lambda tx: _copy_job(tx, 1_000_000),
        "100,000 waiting retries": lambda tx: _add_retries(tx, 100_000),
    }
    figures = {}
    for kind, database in {"SQLite": sqlite, "PostgreSQL": postgres}.items():
        urls = {name: _filled(database(), fill) for name, fill in fillings.items()}
        rounds = [{name: _p99(url) for name, url in urls.items()} for _ in range(repeats)]
        figures[kind] = {name: median(each[name] for each in rounds) for name in urls}
    return figures


def distant(postgres: NewDatabase, *, repeats: int) -> dict[str, float]:
    """The last start of 300 jobs with different schedules, in milliseconds."""

    def last_start(work: str) -> float:
        url = make_url(postgres())
        with closing(Wire()) as wire:
            wire.server_port = url.port
            with cluster(url.set(port=wire.port).render_as_string(False)) as running:
                running.warm_up()
                wire.delay = _ROUND_TRIP_SECONDS / 2
                return max(running.burst(300, work, distinct=True)) * 1000

    return {work: median(last_start(work) for _ in range(repeats)) for work in ("no-op", "shell")}


def _p99(url: str) -> float:
    with cluster(url) as running:
        running.warm_up()
        return Burst.of(running.burst(1000, "no-op")).p99_ms


def _filled(url: str, fill: Callable[[Transaction], None]) -> str:
    """The rows are written straight into the tables, since applying them would take minutes."""
    with cluster(url) as running:
        running.store_jobs(1)
    with closing(running.database), running.database.write() as tx:
        fill(tx)
    return url


def _numbers(count: int) -> ColumnElement[int]:
    first = select(literal(1).label("number")).cte(recursive=True, nesting=True)
    counted = first.union_all(select(first.c.number + 1).where(first.c.number < count))
    return select(counted).subquery().c.number


def _insert(tx: Transaction, table: Table, values: dict[str, Any], *where: Any) -> None:
    tx.execute(insert(table).from_select(list(values), select(*values.values()).where(*where)))


def _copy_job(tx: Transaction, count: int) -> None:
    for table, key in ((jobs, "id"), (job_versions, "job_id")):
        name = "copy-" + cast(number := _numbers(count), Text)
        values = {**dict(table.c.items()), key: name, "name": name}
        _insert(tx, table, values, table.c.name == "stored-0", number > table.c.version - 1)


def _add_retries(tx: Transaction, count: int) -> None:
    _copy_job(tx, count - 1)
    past, later = (literal(tx.now + timedelta(hours=n), runs.c.due_at.type) for n in (-1, 9))
    queued = {"status": literal("queued"), "due_at": past}
    job = {"job_id": jobs.c.id, "job_name": jobs.c.name, "job_version": jobs.c.version}
    _insert(tx, runs, {**job, **queued, "trigger": literal("schedule")})
    place = {"task": literal(0), "task_count": literal(1), "sort_order": literal(0)}
    retry = {"run_id": runs.c.id, "job_id": runs.c.job_id, "number": literal(2), "ready_at": later}
    _insert(tx, attempts, {**retry, **queued, **place})
