"""How each job has fared lately, kept up to date so that no list has to search the history."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Executable, case, func, literal_column, select

from jobs.model.run import FAILURES, NOT_RUN, Status
from jobs.rules.events import RunEnded
from jobs.rules.expectations import is_unexpected
from jobs.store.db.batch import Batch, among
from jobs.store.db.schema import job_health
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import constant


class Health(NamedTuple):
    job_id: str
    last_status: Status
    last_run_id: int
    last_success_at: datetime | None
    failures: int
    """How many runs have failed since the last success."""
    unexpected_run_id: int | None


class _Result(NamedTuple):
    """The row that a job gets for its first run. A later run is merged into that."""

    job_id: str
    last_status: Status
    last_run_id: int
    last_success_at: datetime | None
    failures: int
    usual_seconds: float | None
    unexpected_run_id: int | None


def note_results(tx: Transaction, ended: Sequence[RunEnded]) -> None:
    # They go in the order of their keys, so that two nodes cannot wait for each other's rows.
    ran = sorted(
        (run for run in ended if run.status not in NOT_RUN), key=attrgetter("job_id", "finished_at")
    )
    # A statement may touch a row only once, so a job's second result goes into a second one.
    of_each_job = (list(group) for _, group in groupby(ran, attrgetter("job_id")))
    for turn in zip_longest(*of_each_job):
        tx.execute(_note(tx.on_postgres), {"rows": [_result(run) for run in turn if run]})


def _result(run: RunEnded) -> _Result:
    succeeded = run.status is Status.SUCCEEDED
    took = run.finished_at - run.started_at if succeeded and run.started_at else None
    return _Result(
        job_id=run.job_id,
        last_status=run.status,
        last_run_id=run.run_id,
        last_success_at=run.finished_at if succeeded else None,
        failures=int(run.status in FAILURES),
        usual_seconds=None if took is None else took.total_seconds(),
        unexpected_run_id=run.run_id if is_unexpected(run.reason) else None,
    )


@cache
def _note(on_postgres: bool) -> Executable:
    statement = Batch(_Result, job_health).upsert(on_postgres=on_postgres)
    new, old = statement.excluded, job_health.c
    changes = {
        "last_status": new.last_status,
        "last_run_id": new.last_run_id,
        # A stopped run is no result.
        "unexpected_run_id": case(
            (new.last_status == constant(Status.STOPPED), old.unexpected_run_id),
            else_=new.unexpected_run_id,
        ),
        "last_success_at": func.coalesce(new.last_success_at, old.last_success_at),
        # This is a moving average, in which the latest success counts for a quarter.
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
