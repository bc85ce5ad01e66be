"""Stores each job's alert state: how it has fared lately, and what people have been told."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import lru_cache

from pydantic import ValidationError
from sqlalchemy import bindparam, delete, select, update

from jobs.model.alerts import Alerts
from jobs.rules.alert_state import AlertState
from jobs.rules.stored_job import StoredJob
from jobs.rules.unreadable import readable_part
from jobs.store.db.batch import among
from jobs.store.db.schema import job_versions, jobs, watches
from jobs.store.db.transaction import Transaction

_STATE = (
    "failures",
    "skips",
    "told",
    "last_slow_run",
    "success_due_at",
    "snoozed_until",
    "unreadable",
)
_BLANK = {"failures": 0, "skips": 0, "last_slow_run": 0}
_LOCK = (
    select(watches, *jobs.c["name", "alerts", "enabled"])
    .join_from(watches, jobs, jobs.c.id == watches.c.job_id)
    .where(among(watches.c.job_id, bindparam("job_ids")))
    .order_by(watches.c.job_id)
    .with_for_update(of=watches)
)
_SAVE = update(watches).where(watches.c.job_id == bindparam("id"))


def read_alerts(tx: Transaction, job_id: str, text: str | None) -> Alerts:
    """`text` is the job's column `alerts`. If that is damaged, the definition has the same."""
    try:
        return _parse_alerts(text)
    except ValidationError:
        versions = select(job_versions.c.definition).filter_by(job_id=job_id)
        newest = tx.execute(versions.order_by(job_versions.c.version.desc()).limit(1)).scalar()
        return readable_part(newest or "", name=job_id, otherwise={}).alerts or Alerts()


@lru_cache(maxsize=4096)
def _parse_alerts(text: str | None) -> Alerts:
    return Alerts.model_validate_json(text or "{}", extra="ignore")


def lock(tx: Transaction, job_ids: Collection[str]) -> dict[str, AlertState]:
    blanks = [{"job_id": job_id, **_BLANK} for job_id in sorted(job_ids)]
    tx.execute_each(tx.insert(watches).on_conflict_do_nothing(), blanks)
    found = {}
    for row in tx.execute(_LOCK, {"job_ids": job_ids}):
        state = {name: getattr(row, name) for name in _STATE}
        wanted = read_alerts(tx, row.job_id, row.alerts)
        found[row.job_id] = AlertState(
            row.job_id, row.name, wanted, **state, paused=not row.enabled
        )
    return found


def save(tx: Transaction, locked: Iterable[AlertState]) -> None:
    rows = [
        {"id": state.job_id, **{name: getattr(state, name) for name in _STATE}} for state in locked
    ]
    tx.execute_each(_SAVE, rows)


def expect_successes(tx: Transaction, saved: Sequence[StoredJob]) -> None:
    """`no_success_for` counts from when it was set or the job resumed, and not during a pause."""
    expected = {
        job.id: job.definition.alerts.no_success_for
        for job in saved
        if job.definition.enabled and job.definition.alerts and job.definition.alerts.no_success_for
    }
    if others := [job.id for job in saved if job.id not in expected and job.version > 1]:
        expecting = among(watches.c.job_id, others) & watches.c.success_seconds.is_not(None)
        tx.execute(
            update(watches).where(expecting).values(success_seconds=None, success_due_at=None)
        )
    statement = tx.insert(watches)
    new = statement.excluded
    upsert = statement.on_conflict_do_update(
        index_elements=["job_id"],
        set_={"success_seconds": new.success_seconds, "success_due_at": new.success_due_at},
        where=watches.c.success_seconds.is_distinct_from(new.success_seconds),
    )
    rows = [
        {
            "job_id": job_id,
            "success_seconds": span.total_seconds(),
            "success_due_at": tx.now + span,
            **_BLANK,
        }
        for job_id, span in sorted(expected.items())
    ]
    tx.execute_each(upsert, rows)


def forget_unreadable(tx: Transaction, job_ids: Collection[str]) -> None:
    """Call this for jobs that have been saved whole, so that new damage raises a new alert."""
    told = among(watches.c.job_id, job_ids) & watches.c.unreadable.is_not(None)
    tx.execute(update(watches).where(told).values(unreadable=None))


def snoozes(tx: Transaction, job_ids: Collection[str]) -> dict[str, datetime]:
    query = select(watches.c.job_id, watches.c.snoozed_until).where(
        among(watches.c.job_id, job_ids), watches.c.snoozed_until > tx.now
    )
    return tx.pairs(query)


def remove(tx: Transaction, job_ids: Collection[str]) -> None:
    tx.execute(delete(watches).where(among(watches.c.job_id, job_ids)))
