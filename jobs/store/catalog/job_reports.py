"""What a job keeps from its attempts' reports: its state, and its latest numbers."""

from collections.abc import Collection, Mapping
from itertools import islice

from sqlalchemy import delete, select, update

from jobs.model.reports import State
from jobs.model.versioning import version_of
from jobs.report_limits import MOST_NAMES
from jobs.store.db.batch import among
from jobs.store.db.schema import job_reports, jobs
from jobs.store.db.transaction import Transaction


def state_of(tx: Transaction, job_id: str) -> State:
    query = select(*job_reports.c["state", "state_saved_at"]).filter_by(job_id=job_id)
    values, saved_at = tx.execute(query).first() or (None, None)
    values = dict(sorted((values or {}).items()))
    return State(values=values, updated_at=saved_at, version=version_of(values))


def lock(tx: Transaction, job_ids: Collection[str]) -> set[str]:
    """Return those of the jobs that still exist."""
    existing = select(jobs.c.id).where(among(jobs.c.id, job_ids)).order_by(jobs.c.id)
    tx.execute(tx.insert(job_reports).from_select(["job_id"], existing).on_conflict_do_nothing())
    query = select(job_reports.c.job_id).where(among(job_reports.c.job_id, job_ids))
    return set(tx.execute(query.order_by(job_reports.c.job_id).with_for_update()).scalars())


def set_state(tx: Transaction, job_id: str, values: Mapping[str, str | None]) -> None:
    """The caller has the lock. A name with no text is left out."""
    state = {name: text for name, text in values.items() if text} or None
    saved = {"state": state, "state_saved_at": tx.now}
    tx.execute(update(job_reports).filter_by(job_id=job_id).values(saved))


def set_numbers(
    tx: Transaction, job_id: str, numbers: Mapping[str, float], *, keep_others: bool
) -> None:
    """Each step of a workflow has numbers of its own, and must not remove those of the others."""
    if keep_others:
        earlier = tx.execute(select(job_reports.c.numbers).filter_by(job_id=job_id)).scalar() or {}
        others = {name: number for name, number in earlier.items() if name not in numbers}
        numbers = dict(islice({**numbers, **others}.items(), MOST_NAMES))
    tx.execute(update(job_reports).filter_by(job_id=job_id).values(numbers=numbers))


def remove(tx: Transaction, job_ids: Collection[str]) -> None:
    tx.execute(delete(job_reports).where(among(job_reports.c.job_id, job_ids)))
