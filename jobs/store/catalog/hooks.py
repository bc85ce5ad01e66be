"""The hooks of jobs. Only the hash of a hook's key is stored."""

from typing import NamedTuple

from sqlalchemy import delete, select

from jobs.model.hooks import Hook
from jobs.store.db.schema import job_hooks
from jobs.store.db.transaction import Transaction


class StoredHook(NamedTuple):
    job_id: str
    sealed_secret: str | None


def of_job(tx: Transaction, job_id: str) -> Hook | None:
    row = tx.execute(select(job_hooks).filter_by(job_id=job_id)).first()
    return Hook(**row._mapping, signed=row.sealed_secret is not None) if row else None


def find(tx: Transaction, digest: str) -> StoredHook | None:
    row = tx.execute(select(*job_hooks.c[StoredHook._fields]).filter_by(digest=digest)).first()
    return StoredHook(*row) if row else None


def put(tx: Transaction, hook: StoredHook, digest: str, *, by: str) -> None:
    tx.put(job_hooks, **hook._asdict(), digest=digest, created_by=by, created_at=tx.now)


def remove(tx: Transaction, job_id: str) -> bool:
    return tx.execute(delete(job_hooks).filter_by(job_id=job_id)).rowcount > 0
