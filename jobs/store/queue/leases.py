"""The leases that keep attempts with `survive_restart` from a rescue while their service is away.

Such an attempt has its first claim for life. Its folder names that claim, and would be out of date
if a service died between changing the one and the other.
"""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select, update

from jobs.store.db.batch import among
from jobs.store.db.schema import attempt_is_claimed, attempts
from jobs.store.db.transaction import Transaction
from jobs.store.queue.claim import CLAIMED_COLUMNS, ClaimedAttempt
from jobs.store.queue.locking import lock_runs
from jobs.store.queue.output import output_size


class AdoptedAttempt(NamedTuple):
    claimed: ClaimedAttempt
    started_at: datetime | None
    output_size: int


def grant(tx: Transaction, attempt_ids: Collection[int], length: timedelta) -> None:
    """Call this in the transaction that claims the attempts."""
    if attempt_ids:
        claimed = update(attempts).where(among(attempts.c.id, attempt_ids))
        tx.execute(claimed.values(lease_until=tx.now + length))


def renew(
    tx: Transaction, node_id: str, claims: Collection[tuple[int, str]], length: timedelta
) -> set[tuple[int, str]]:
    """Take the attempts, each an id with its claim. Return those that still have that claim."""
    ids = among(attempts.c.id, {attempt_id for attempt_id, _ in claims})
    lock_runs(tx, set(tx.execute(select(attempts.c.run_id).where(ids)).scalars()))
    active: Mapping[int, str] = tx.pairs(
        select(attempts.c.id, attempts.c.claim).where(ids, attempt_is_claimed)
    )
    kept = active.items() & set(claims)
    taken = update(attempts).where(among(attempts.c.id, (attempt_id for attempt_id, _ in kept)))
    tx.execute(taken.values(lease_until=tx.now + length, adopted_by=node_id))
    return kept


def read_adopted(tx: Transaction, attempt_id: int) -> AdoptedAttempt:
    query = select(attempts.c.started_at, output_size.scalar_subquery(), *CLAIMED_COLUMNS)
    started_at, size, *claimed = tx.execute(query.where(attempts.c.id == attempt_id)).one()
    return AdoptedAttempt(ClaimedAttempt(*claimed), started_at, size)


def end_all_but_those_of(tx: Transaction, node_id: str) -> None:
    """Only a service that knows that it is the only one may call this."""
    others = attempt_is_claimed & attempts.c.adopted_by.is_distinct_from(node_id)
    tx.execute(update(attempts).where(others).values(lease_until=None))
