"""The text in which a job is searched for. It is derived from the job's definition."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select, update

from jobs.model.definition import JobDefinition
from jobs.rules.stored_job import StoredJob
from jobs.store.db.batch import among
from jobs.store.db.schema import jobs
from jobs.store.db.transaction import Transaction


def text_of(job: JobDefinition) -> str:
    """A search is for single words, so each is kept once. That keeps the planner's rows small."""
    of_steps = (f"{step.name} {step.description or ''} {step.script or ''}" for step in job.steps)
    whole = " ".join((job.name, job.description or "", *job.tags, job.script, *of_steps))
    return " ".join(dict.fromkeys(whole.casefold().split()))


def words_of(search: str | None) -> list[str]:
    return (search or "").casefold().split()[:10]


def outdated(tx: Transaction, stored: Sequence[StoredJob]) -> list[StoredJob]:
    """Find the jobs that release 0.1.0 saved, which kept only the start of a script."""
    ids = [job.id for job in stored]
    texts = tx.pairs(select(*jobs.c["id", "search_text"]).where(among(jobs.c.id, ids)))
    return [
        job for job in stored if not job.unreadable and texts.get(job.id) != text_of(job.definition)
    ]


def refresh(tx: Transaction, stored: Sequence[StoredJob]) -> None:
    """Leave a job alone if it has been saved again since it was read."""
    unchanged = (jobs.c.id == bindparam("job_id")) & (jobs.c.version == bindparam("seen"))
    rows = [
        {"job_id": job.id, "seen": job.version, "search_text": text_of(job.definition)}
        for job in sorted(stored, key=lambda job: job.id)
    ]
    tx.execute_each(update(jobs).where(unchanged), rows)
