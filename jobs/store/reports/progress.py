"""How far the running attempts of jobs have come."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from pydantic import ValidationError
from sqlalchemy import select

from jobs.model.reports import Progress
from jobs.rules.run_reports import progress_of_tasks
from jobs.store.db.batch import among
from jobs.store.db.schema import attempt_is_active, attempts
from jobs.store.db.transaction import Transaction


def read_progress(stored: object) -> Progress | None:
    with suppress(ValidationError):
        return Progress.model_validate(stored) if stored else None
    return None


def of_jobs(tx: Transaction, job_ids: Collection[str]) -> dict[str, Progress | None]:
    query = select(*attempts.c["job_id", "progress"]).where(
        among(attempts.c.job_id, job_ids), attempt_is_active, attempts.c.progress.is_not(None)
    )
    found = defaultdict(list)
    for job_id, stored in tx.execute(query):
        if progress := read_progress(stored):
            found[job_id].append(progress)
    return {job_id: progress_of_tasks(each) for job_id, each in found.items()}
