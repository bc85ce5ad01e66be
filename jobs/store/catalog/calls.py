"""The calls that wait: adding, finding and removing them."""

import json
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import (
    Executable,
    Text,
    bindparam,
    delete,
    exists,
    func,
    select,
    type_coerce,
    update,
)

from jobs.model import limits
from jobs.model.queries import CallQuery
from jobs.rules.events import Signal
from jobs.rules.run_inputs import CallInputs
from jobs.store.db.batch import Batch, among, columns_for
from jobs.store.db.paging import Cursors, fetch_page
from jobs.store.db.schema import job_calls, jobs
from jobs.store.db.transaction import Transaction

_REMOVED_AT_ONCE = 2000  # SQLite has one writer, and due runs queue behind each delete.


class StoredCall(NamedTuple):
    job_id: str
    key: str
    due_at: datetime
    inputs: CallInputs | None
    created_by: str
    created_at: datetime


class Added(NamedTuple):
    call: StoredCall
    created: bool
    replaced: bool = False


COLUMNS = columns_for(StoredCall, job_calls)
IN_ORDER = job_calls.c["due_at", "id"]
_of_job = job_calls.c.job_id == bindparam("job_id")
_with_keys = _of_job & among(job_calls.c.key, bindparam("keys"))
_FIND = select(*COLUMNS).where(_with_keys)
_REMOVE = delete(job_calls).where(_with_keys).returning(job_calls.c.key)
_KEEP_JOB = (
    select(jobs.c.id)
    .where(jobs.c.id == bindparam("job_id"))
    .with_for_update(read=True, key_share=True)
)


def keep_job(tx: Transaction, job_id: str) -> bool:
    """Keep the job from being removed until the commit. This does not wait for the planner."""
    return not tx.on_postgres or tx.execute(_KEEP_JOB, {"job_id": job_id}).first() is not None


def add(tx: Transaction, job_id: str, wanted: Sequence[tuple[StoredCall, bool]]) -> list[Added]:
    """Save calls as if one after the other. Each comes with whether it replaces its key's call."""
    if len(wanted) > 1:  # Two batches could take the same keys in different orders.
        tx.lock(f"calls of {job_id}")
    chosen: dict[str, StoredCall] = {}
    for call, replaces in wanted:
        if replaces or call.key not in chosen:
            chosen[call.key] = call
    replacing = {call.key for call, replaces in wanted if replaces}
    saved: dict[str, Added] = {}
    replaced: set[str] = set()
    # Another round is needed only if someone else adds or removes one of the keys meanwhile.
    while keys := [key for key in chosen if key not in saved]:
        replaced |= remove(tx, job_id, replacing.intersection(keys))
        rows = {"rows": [chosen[key] for key in keys]}
        for key in tx.execute(_insert(tx.on_postgres), rows).scalars():
            saved[key] = Added(chosen[key], True, key in replaced)
        for kept in find(tx, job_id, set(keys) - saved.keys() - replacing):
            saved[kept.key] = Added(kept, False)
    return [
        saved[call.key] if saved[call.key].call is call else Added(saved[call.key].call, False)
        for call, _ in wanted
    ]


def find(tx: Transaction, job_id: str, keys: Collection[str]) -> list[StoredCall]:
    found = tx.execute(_FIND, {"job_id": job_id, "keys": keys}) if keys else ()
    return list(map(StoredCall._make, found))


def remove(tx: Transaction, job_id: str, keys: Collection[str]) -> set[str]:
    return set(tx.execute(_REMOVE, {"job_id": job_id, "keys": keys}).scalars()) if keys else set()


def remove_some(tx: Transaction, job_id: str, *, up_to_id: int) -> int:
    """Remove one batch, and return its size."""
    batch = select(job_calls.c.id).where(job_calls.c.job_id == job_id, job_calls.c.id <= up_to_id)
    removal = delete(job_calls).where(among(job_calls.c.id, batch.limit(_REMOVED_AT_ONCE)))
    return tx.execute(removal).rowcount


def hand_over(tx: Transaction, job_id: str, *, to: str) -> None:
    """A call whose key the other job has too stays where it is, for a person to decide."""
    theirs = job_calls.alias("theirs")
    is_taken = exists().where(theirs.c.job_id == to, theirs.c.key == job_calls.c.key)
    tx.execute(update(job_calls).where(job_calls.c.job_id == job_id, ~is_taken).values(job_id=to))
    tx.events.append(Signal.CALLS)


def last_id(tx: Transaction) -> int:
    return tx.execute(select(func.max(job_calls.c.id))).scalar() or 0


def page(tx: Transaction, job_id: str, query: CallQuery) -> tuple[list[StoredCall], Cursors]:
    matching = select(*COLUMNS, job_calls.c.id).where(job_calls.c.job_id == job_id)
    if query.q and (exact := find(tx, job_id, [query.q])):
        return exact, Cursors(None, None)
    if query.q:
        # Lists show an argument like order=7.
        named = re.fullmatch(r"(\w+)=(.+)", query.q, re.ASCII)
        as_stored = json.dumps(f'"{named[1]}": {named[2]}' if named else query.q)[1:-1]
        as_stored = as_stored.replace('\\"', '"')
        matching = matching.where(
            job_calls.c.key.icontains(query.q, autoescape=True)
            | type_coerce(job_calls.c.inputs, Text).icontains(as_stored, autoescape=True)
        )
    rows, cursors = fetch_page(tx, matching, query, *IN_ORDER)
    return [StoredCall._make(row[:-1]) for row in rows], cursors


def count(tx: Transaction, job_id: str) -> int:
    """It stops at a limit, so that a million calls cost no more."""
    some = select(job_calls.c.id).filter_by(job_id=job_id).limit(limits.COUNTED_CALLS).subquery()
    return int(tx.execute(select(func.count()).select_from(some)).scalar_one())


def next_due_at(tx: Transaction, job_id: str) -> datetime | None:
    return tx.execute(select(func.min(job_calls.c.due_at)).filter_by(job_id=job_id)).scalar()


@cache
def _insert(on_postgres: bool) -> Executable:
    statement = Batch(StoredCall, job_calls).upsert(on_postgres=on_postgres)
    return statement.on_conflict_do_nothing().returning(job_calls.c.key)
