"""When a job was paused, as its versions tell."""

from datetime import datetime

from sqlalchemy import select

from jobs.model.base import Notice
from jobs.model.history import PauseSpan
from jobs.store.db.schema import job_versions
from jobs.store.db.transaction import Transaction


def of_job(
    tx: Transaction, job_id: str, *, since: datetime | None, until: datetime | None, limit: int
) -> list[PauseSpan]:
    """Return the pauses that began in that span, newest first, each with its latest reason."""
    query = select(*job_versions.c["paused_by", "paused_at", "pause_reason", "updated_at"])
    query = query.where(job_versions.c.job_id == job_id).order_by(job_versions.c.version)
    spans = []
    first = last = None
    for version in tx.execute(query):
        if version.paused_at:
            first, last = first or version, version
        elif first and last:
            spans.append((first, last, version.updated_at))
            first = last = None
    if first and last:
        spans.append((first, last, None))
    return [
        PauseSpan(
            by=first.paused_by or "",
            at=first.paused_at,
            ended_at=ended_at,
            reason=Notice.maybe(last.pause_reason),
        )
        for first, last, ended_at in reversed(spans)
        if (not since or since <= first.paused_at) and (not until or first.paused_at < until)
    ][:limit]
