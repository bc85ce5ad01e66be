"""Runs whose tasks start together.

Their attempts are held back until the run is admitted. Nodes then claim them like any others, and
each keeps its slot until all are claimed. Two runs that could want the same slot or pool never
gather at the same time, so neither can wait for a place that the other is keeping.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import bindparam, exists, func, select, update

from jobs.messages import Message
from jobs.rules.events import Signal
from jobs.store.catalog import nodes, pools
from jobs.store.db.batch import among
from jobs.store.db.schema import attempt_is_active, attempt_is_waiting, attempts
from jobs.store.db.transaction import Transaction
from jobs.store.queue import finish as settling
from jobs.store.queue.claim import is_ready

_NEEDS = attempts.c["run_id", "task_count", "labels", "pinned_node", "pool", "held"]
_ANY_WAITING = select(exists().where(attempt_is_waiting, attempts.c.held.is_not(None)))
_WAITING = (
    select(*_NEEDS)
    .where(is_ready, attempts.c.held.is_not(None))
    .group_by(*_NEEDS)
    .order_by(
        attempts.c.held, func.min(attempts.c.due_at), func.min(attempts.c.sort_order), "run_id"
    )
)


def any_waiting(tx: Transaction) -> bool:
    return bool(tx.execute(_ANY_WAITING).scalar())


def admit(tx: Transaction) -> None:
    """Let the oldest runs that can fit gather slots, and call off any that no longer can."""
    tx.lock("gangs")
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
        may_gather = fits and contested.isdisjoint(wanted)
        if fits:  # Even while it waits, or younger runs could take turns to keep it out.
            contested |= wanted
        if may_gather == run.held:
            _set_held(tx, run.run_id, held=not may_gather)


def call_off(tx: Transaction, run_ids: Collection[int]) -> None:
    """Free every slot that the runs keep, unless all their tasks have one and may be starting."""
    tx.lock("gangs")
    for run_id in sorted(run_ids):
        _set_held(tx, run_id, held=True)


def publish_addresses(tx: Transaction, addresses: Mapping[int, str]) -> None:
    """In the transaction of the claim, so that a claimed task always has its address."""
    if rows := [{"attempt_id": id_, "address": address} for id_, address in addresses.items()]:
        tx.execute_each(update(attempts).where(attempts.c.id == bindparam("attempt_id")), rows)
        tx.events.append(Signal.GANGS)


def addresses(tx: Transaction, run_id: int, number: int) -> list[str] | None:
    """By task, once every task of that round has a slot."""
    query = select(attempts.c.address).filter_by(run_id=run_id, number=number)
    found = list(tx.execute(query.order_by(attempts.c.task)).scalars())
    return found if all(found) else None


def seats_of(
    tx: Transaction, node_id: str, attempt_ids: Collection[int]
) -> dict[int, tuple[str, Message | None]]:
    """The address and any stop reason of those attempts that the node still has."""
    query = select(*attempts.c["id", "address", "stop_reason"]).where(
        among(attempts.c.id, attempt_ids), attempts.c.claim == node_id, attempt_is_active
    )
    return {id_: (address, stop_reason) for id_, address, stop_reason in tx.execute(query)}


def _set_held(tx: Transaction, run_id: int, *, held: bool) -> None:
    settling.lock_runs(tx, [run_id])
    of_run = (attempts.c.run_id == run_id) & attempt_is_active
    claims = tx.execute(select(attempts.c.claim).where(of_run).with_for_update(key_share=True))
    if all(claims.scalars().all()):
        return  # The last task was claimed just now, so they may be starting.
    unclaimed = {"claim": None, "node": None, "address": None}
    tx.execute(update(attempts).where(of_run).values(held=held, **unclaimed))
    tx.events += [Signal.QUEUE, Signal.GANGS]
