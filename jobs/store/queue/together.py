"""Runs whose tasks start together.

Their attempts are held back until the run is allowed to reserve slots. Nodes then claim them like
any others, and each keeps its slot until all are claimed. Two runs that could want the same slot or
pool never reserve at the same time, so neither can wait for a place that the other is keeping.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, exists, func, select, update

from jobs.messages import Message
from jobs.rules.events import Signal
from jobs.store.catalog import nodes, pools
from jobs.store.db.batch import among
from jobs.store.db.schema import (
    HELD_BACK,
    MAY_RESERVE,
    attempt_is_active,
    attempt_is_waiting,
    attempt_starts_together,
    attempts,
)
from jobs.store.db.transaction import Transaction
from jobs.store.queue.claim import attempt_is_ready
from jobs.store.queue.locking import lock_runs

_LOCK_NAME = "gangs"  # Nodes of release 0.1.0 take this lock too.
_NEEDS = attempts.c["run_id", "task_count", "labels", "pinned_node", "pool", "held"]
_ANY_WAITING = select(exists().where(attempt_is_waiting, attempt_starts_together))
# Runs that are reserving already come first, and then the oldest.
_WAITING = (
    select(*_NEEDS)
    .where(attempt_is_ready, attempt_starts_together)
    .group_by(*_NEEDS)
    .order_by(
        attempts.c.held, func.min(attempts.c.due_at), func.min(attempts.c.sort_order), "run_id"
    )
)


class StoredReservation(NamedTuple):
    address: str | None
    stop_reason: Message | None


def any_waiting(tx: Transaction) -> bool:
    return bool(tx.execute(_ANY_WAITING).scalar())


def allow_reserving(tx: Transaction) -> None:
    """Let the oldest runs that can fit reserve slots, and hold back any that no longer can."""
    tx.lock(_LOCK_NAME)
    cluster, limits = nodes.current(tx), pools.by_name(tx)
    contested: set[tuple[str, str]] = set()
    for run in tx.execute(_WAITING, {"now": tx.now}).all():
        hosts = [node for node in cluster if node.takes(run.labels, run.pinned_node)]
        room = sum(node.slots for node in hosts)
        wanted = {("node", node.id) for node in hosts}
        if run.pool in limits:
            room = min(room, limits[run.pool].limit)
            wanted.add(("pool", run.pool))
        fits = room >= run.task_count
        state = MAY_RESERVE if fits and contested.isdisjoint(wanted) else HELD_BACK
        if fits:  # A run that waits counts too, or younger runs could take turns to keep it out.
            contested |= wanted
        if state != run.held:
            _set_state(tx, run.run_id, state)


def cancel_reservations(tx: Transaction, run_ids: Collection[int]) -> None:
    """Free every slot that the runs keep, unless all their tasks have one and may be starting."""
    tx.lock(_LOCK_NAME)
    for run_id in sorted(run_ids):
        _set_state(tx, run_id, HELD_BACK)


def publish_addresses(tx: Transaction, addresses: Mapping[int, str]) -> None:
    """This is done in the transaction of the claim, so a claimed task always has its address."""
    if rows := [{"attempt_id": id_, "address": address} for id_, address in addresses.items()]:
        tx.execute_each(update(attempts).where(attempts.c.id == bindparam("attempt_id")), rows)
        tx.events.append(Signal.TOGETHER)


def addresses(tx: Transaction, run_id: int, number: int) -> list[str] | None:
    """Return each task's address, or None while a task of that attempt number has no slot."""
    query = select(attempts.c.address).filter_by(run_id=run_id, number=number)
    found = list(tx.execute(query.order_by(attempts.c.task)).scalars())
    return found if all(found) else None


def reservations_of(
    tx: Transaction, node_id: str, attempt_ids: Collection[int]
) -> dict[int, StoredReservation]:
    """An attempt that the node no longer has is left out."""
    query = select(*attempts.c["id", "address", "stop_reason"]).where(
        among(attempts.c.id, attempt_ids), attempts.c.claim == node_id, attempt_is_active
    )
    return {row.id: StoredReservation(row.address, row.stop_reason) for row in tx.execute(query)}


def _set_state(tx: Transaction, run_id: int, held: bool) -> None:
    lock_runs(tx, [run_id])
    of_run = (attempts.c.run_id == run_id) & attempt_is_active
    claims = tx.execute(select(attempts.c.claim).where(of_run).with_for_update(key_share=True))
    if all(claims.scalars().all()):
        return  # The last task was claimed just now, so they may be starting.
    unclaimed = {"claim": None, "node": None, "address": None}
    tx.execute(update(attempts).where(of_run).values(held=held, **unclaimed))
    tx.events += [Signal.QUEUE, Signal.TOGETHER]
