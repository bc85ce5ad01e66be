"""Which running runs are being stopped for their timeout. Only their supervisor is told of it."""

from collections.abc import Collection

from sqlalchemy import select

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.rules import reasons
from jobs.store.catalog.versions import as_script, read_definition
from jobs.store.db.batch import among
from jobs.store.db.schema import attempt_is_active, attempts, job_versions, runs
from jobs.store.db.transaction import Transaction

_its_version = (job_versions.c.job_id == runs.c.job_id) & (
    job_versions.c.version == runs.c.job_version
)


def reasons_of(tx: Transaction, run_ids: Collection[int]) -> dict[int, Message]:
    if not run_ids:
        return {}
    started = select(*attempts.c["run_id", "step", "started_at"]).where(
        among(attempts.c.run_id, run_ids), attempt_is_active, attempts.c.started_at.is_not(None)
    )
    texts = select(runs.c.id, job_versions.c.definition).join_from(runs, job_versions, _its_version)
    jobs = {
        run_id: read_definition(text)
        for run_id, text in tx.execute(texts.where(among(runs.c.id, run_ids)))
    }
    return {
        run_id: reasons.stopping_at_timeout(job.timeout)
        for run_id, step, started_at in tx.execute(started).all()
        if run_id in jobs
        and isinstance(job := as_script(jobs[run_id], step), JobDefinition)
        and job.timeout
        and job.timeout <= tx.now - started_at <= job.timeout + job.stop_grace
    }
