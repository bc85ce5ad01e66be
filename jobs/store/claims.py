"""Hands waiting attempts to a node."""

from collections.abc import Collection
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    bindparam,
    exists,
    func,
    or_,
    select,
    union_all,
    update,
)

from jobs.messages import Message
from jobs.model.events import Signal
from jobs.model.node import Node, NodeState
from jobs.store import pools, settling
from jobs.store.batch import among
from jobs.store.schema import (
    QUEUE_ORDER,
    attempt_is_claimed,
    attempt_is_waiting,
    attempts,
    job_versions,
    nodes,
    runs,
)
from jobs.store.transaction import Lookup, Transaction


class Claim(NamedTuple):
    attempt_id: int
    run_id: int
    task: int
    task_count: int
    number: int
    due_at: datetime
    sort_order: int
    stop_reason: Message | None
    params: dict[str, str] | None
    definition: str


_earlier = attempts.alias("earlier")
earlier_runs = select(_earlier.c.run_id).where(
    _earlier.c.job_id == attempts.c.job_id,
    _earlier.c.run_id < attempts.c.run_id,
    _earlier.c.finished_at.is_(None),
    # Tasks that are tied to different nodes do not overlap.
    func.coalesce(_earlier.c.pinned_node == attempts.c.pinned_node, True),
)
"""The active runs that an attempt waits for, if it runs in turn."""

is_ready = (
    attempt_is_waiting
    & (attempts.c.ready_at.is_(None) | (attempts.c.ready_at <= bindparam("now")))
    & (attempts.c.in_turn.is_(None) | ~earlier_runs.exists())
)
"""Nothing holds the attempt back but, perhaps, a lack of room."""

_its_run = select(runs).where(runs.c.id == attempts.c.run_id).correlate(attempts)
_its_version = _its_run.where(
    job_versions.c.job_id == runs.c.job_id, job_versions.c.version == runs.c.job_version
)
_CLAIMED = (
    *attempts.c["id", "run_id", "task", "task_count", "number", "due_at", "sort_order"],
    attempts.c.stop_reason,
    Lookup(_its_run.with_only_columns(runs.c.params)),
    Lookup(_its_version.with_only_columns(job_versions.c.definition)),
)
_NEXT_RETRY = select(func.min(attempts.c.ready_at)).where(
    attempt_is_waiting, attempts.c.ready_at > bindparam("now")
)
_in_queue_order = attrgetter("due_at", "sort_order", "attempt_id")


class Queue:
    """The queue as one node sees it."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self._in_pool = self._candidates(attempts.c.pool == bindparam("in_pool"))
        candidates = union_all(
            self._candidates(attempts.c.pool.is_(None)).subquery().select(),
            select(*QUEUE_ORDER).where(among(attempts.c.id, bindparam("pooled"))),
        ).subquery()
        first = select(candidates.c.id).order_by(*candidates.c).limit(bindparam("limit"))
        self._take = (
            update(attempts)
            .where(among(attempts.c.id, first))
            .values(claim=node.id, node=node.name)
            .returning(*_CLAIMED)
        )

    def claim(self, tx: Transaction, slots: int) -> list[Claim]:
        """Take up to `slots` attempts. None may start until the transaction has committed."""
        pooled = []
        for pool, room in pools.lock_those_in_demand(tx).items():
            if room > 0:
                wanted = {"now": tx.now, "limit": min(room, slots), "in_pool": pool}
                pooled += [attempt.id for attempt in tx.execute(self._in_pool, wanted)]
        taken = tx.execute(self._take, {"now": tx.now, "limit": slots, "pooled": pooled}).all()
        return sorted(map(Claim._make, taken), key=_in_queue_order)

    def _candidates(self, in_pool: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
        node = self.node
        named = (
            attempts.c.labels.contains(f"\n{word}\n", autoescape=True) for word in node.known_as
        )
        return (
            select(*QUEUE_ORDER)
            .where(
                is_ready,
                in_pool,
                attempts.c.held.is_not(True),
                or_(attempts.c.labels.is_(None), *named),
                attempts.c.pinned_node.is_(None) | (attempts.c.pinned_node == node.name),
                exists().where(nodes.c.id == node.id, nodes.c.state == NodeState.LIVE),
            )
            .order_by(*QUEUE_ORDER)
            .limit(bindparam("limit"))
            .with_for_update(of=attempts, key_share=True, skip_locked=True)
        )


def next_retry_time(tx: Transaction) -> datetime | None:
    return tx.execute(_NEXT_RETRY, {"now": tx.now}).scalar()


def held_by(tx: Transaction, node_id: str) -> dict[int, int]:
    """The run of each attempt that the database thinks this node has."""
    query = select(attempts.c.id, attempts.c.run_id).where(
        attempt_is_claimed, attempts.c.claim == node_id
    )
    return tx.pairs(query)


def release_unconfirmed(tx: Transaction, node_id: str, known: Collection[int]) -> None:
    """Put back the attempts of a claim that committed although its node saw it fail."""
    unknown = {id_: run_id for id_, run_id in held_by(tx, node_id).items() if id_ not in known}
    if unknown:
        settling.lock_runs(tx, set(unknown.values()))
        ours = among(attempts.c.id, unknown) & attempt_is_claimed & (attempts.c.claim == node_id)
        tx.execute(update(attempts).where(ours).values(claim=None, node=None, address=None))
        tx.events.append(Signal.QUEUE)
