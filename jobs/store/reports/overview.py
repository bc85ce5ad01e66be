"""The queries that sum up many jobs."""

from collections.abc import Iterable

from sqlalchemy import bindparam, select

from jobs.model.access import Scope
from jobs.model.overview import Result, Sample
from jobs.model.run import Run, Status
from jobs.store.db.schema import runs
from jobs.store.db.scopes import in_scope
from jobs.store.db.transaction import Transaction
from jobs.store.reports.runs import find as find_run
from jobs.store.reports.sample import sample

_RESULTS = (
    select(*runs.c["id", "status", "due_at"])
    .where(runs.c.job_id == bindparam("job_id"))
    .order_by(runs.c.id.desc())
)


def running(tx: Transaction, scope: Scope, *, limit: int) -> Sample[Run]:
    query = select(runs.c.id).where(runs.c.status == Status.RUNNING).order_by(runs.c.id)
    ids = sample(tx, query.where(in_scope(scope, runs.c.job_id)), limit)
    return Sample([run for (id_,) in ids.items if (run := find_run(tx, scope, id_))], ids.total)


def recent_results(
    tx: Transaction, job_ids: Iterable[str], *, limit: int
) -> dict[str, list[Result]]:
    """Return each job's last results, oldest first. One query would read all their history."""
    query = _RESULTS.limit(limit)
    return {
        job_id: [Result(*row) for row in tx.execute(query, {"job_id": job_id})][::-1]
        for job_id in job_ids
    }
