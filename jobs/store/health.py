"""How each job has fared lately, kept up to date so that no list has to search the history."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Executable, case, func, literal_column, select

from jobs.model.events import RunEnded
from jobs.model.run import FAILURES, NOT_RUN, Status
from jobs.store.batch import Batch, among
from jobs.store.schema import job_health
from jobs.store.transaction import Transaction


class Health(NamedTuple):
    job_id: str
    last_status: Status
    last_run_id: int
    last_success_at: datetime | None
    failures: int
    """How many runs have failed since the last success."""


_results = Batch(*job_health.c)


def note_results(tx: Transaction, ended: Sequence[RunEnded]) -> None:
    rows: list[dict[str, Any]] = [
        {
            "job_id": run.job_id,
            "last_status": run.status,
            "last_run_id": run.run_id,
            "last_success_at": run.finished_at if run.status is Status.SUCCEEDED else None,
            "failures": int(run.status in FAILURES),
            "usual_seconds": (run.finished_at - run.started_at).total_seconds()
            if run.status is Status.SUCCEEDED and run.started_at
            else None,
        }
        for run in sorted(ended, key=lambda run: (run.job_id, run.finished_at))
        if run.status not in NOT_RUN
    ]
    # A statement may touch a row only once, so a job's second result goes into a second one.
    of_each_job = (list(group) for _, group in groupby(rows, itemgetter("job_id")))
    for turn in zip_longest(*of_each_job):
        tx.execute(_note(tx.on_postgres), _results.of(tx, filter(None, turn)))


@cache
def _note(on_postgres: bool) -> Executable:
    statement = _results.insert(job_health, on_postgres=on_postgres)
    new, old = statement.excluded, job_health.c
    changes = {
        "last_status": new.last_status,
        "last_run_id": new.last_run_id,
        "last_success_at": func.coalesce(new.last_success_at, old.last_success_at),
        # A moving average, in which the latest success counts for a quarter.
        "usual_seconds": func.coalesce(
            (old.usual_seconds * literal_column("3") + new.usual_seconds) * literal_column("0.25"),
            new.usual_seconds,
            old.usual_seconds,
        ),
        "failures": case(
            (new.last_success_at.is_(None), old.failures + new.failures), else_=literal_column("0")
        ),
    }
    return statement.on_conflict_do_update(index_elements=["job_id"], set_=changes)


def of_jobs(tx: Transaction, job_ids: Collection[str]) -> dict[str, Health]:
    query = select(*job_health.c[Health._fields]).where(among(job_health.c.job_id, job_ids))
    return {row.job_id: Health(*row) for row in tx.execute(query)}
