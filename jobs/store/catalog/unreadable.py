"""Finds the jobs that cannot be read, so that people hear of them before their next due time."""

from typing import NamedTuple

from sqlalchemy import select

from jobs.messages import Message
from jobs.rules.stored_job import StoredJob
from jobs.store.catalog import jobs as job_store
from jobs.store.catalog import nodes, search_text
from jobs.store.db.batch import among
from jobs.store.db.schema import jobs, watches
from jobs.store.db.transaction import Transaction

_BATCH = 200


class Findings(NamedTuple):
    changes: dict[str, Message | None]
    """Each job's cause that people have not been told yet, or None if the job has been mended."""
    outdated: list[StoredJob]
    """The jobs whose search text must be derived again."""
    resume_after: str | None
    """It is None once the last job has been looked at."""


def look_at_next_jobs(tx: Transaction, *, after: str) -> Findings:
    query = select(jobs.c.id).where(jobs.c.id > after).order_by(jobs.c.id).limit(_BATCH)
    job_ids = tx.execute(query).scalars().all()
    batch = job_store.find_all(tx, "id", job_ids)
    causes = {
        job.id: job.unreadable.cause
        for job in batch
        if job.unreadable and not nodes.any_can_read(tx, job.unreadable)
    }
    of_batch = select(watches.c.job_id).where(among(watches.c.job_id, job_ids))
    told = set(tx.execute(of_batch.where(watches.c.unreadable.is_not(None))).scalars())
    changes = {job_id: causes.get(job_id) for job_id in told ^ causes.keys()}
    return Findings(
        changes, search_text.outdated(tx, batch), job_ids[-1] if len(job_ids) == _BATCH else None
    )
