"""Ends the attempts whose node is gone, or never came."""

from datetime import datetime
from itertools import groupby

from sqlalchemy import literal, select, update

from jobs.model import reasons
from jobs.model.definition import EVERY_NODE
from jobs.model.events import NodeLost
from jobs.model.lifecycle import Outcome
from jobs.model.node import NodeState
from jobs.model.rules import read_rules
from jobs.model.run import Status
from jobs.store import nodes as node_store
from jobs.store import results, settling
from jobs.store.schema import attempt_is_claimed, attempt_is_waiting, attempts, jobs, nodes
from jobs.store.transaction import Transaction

_BATCH = 500


def give_up_nodes(tx: Transaction, *, silent_since: datetime) -> list[str]:
    """Returns their names."""
    silent = update(nodes).where(node_store.is_present, nodes.c.heartbeat_at < silent_since)
    names = list(tx.execute(silent.values(state=NodeState.LOST).returning(nodes.c.name)).scalars())
    tx.events += map(NodeLost, names)
    return names


def give_up_all_nodes(tx: Transaction) -> None:
    """For a service that knows it is the only one."""
    tx.execute(update(nodes).where(node_store.is_present).values(state=NodeState.LOST))


def lose_orphaned_attempts(tx: Transaction) -> None:
    present = select(nodes.c.id).where(node_store.is_present)
    orphans = select(*attempts.c["id", "run_id", "claim", "node"]).where(
        attempt_is_claimed, attempts.c.claim.not_in(present)
    )
    found = tx.execute(orphans.order_by(attempts.c.claim)).all()
    settling.lock_runs(tx, {orphan.run_id for orphan in found})
    for claim, held in groupby(found, lambda orphan: orphan.claim):
        outcomes = [
            Outcome(each.id, each.run_id, Status.LOST, tx.now, reasons.node_lost(each.node))
            for each in held
        ]
        results.record(tx, claim, outcomes=outcomes)


def miss_unclaimable_attempts(tx: Transaction) -> None:
    """End the attempts that have found no matching node within their job's catch-up window."""
    cluster = node_store.current(tx)
    wishes = select(attempts.c.labels, attempts.c.pinned_node).where(attempt_is_waiting).distinct()
    for labels, pinned_node in tx.execute(wishes).all():
        if any(node.takes(labels, pinned_node) for node in cluster):
            continue
        waiting = (
            select(*attempts.c["id", "run_id", "due_at", "ready_at"], jobs.c.rules)
            .join_from(attempts, jobs, jobs.c.id == attempts.c.job_id)
            .where(attempt_is_waiting, attempts.c.pinned_node == pinned_node)
            .where(
                attempts.c.labels == (literal(labels, attempts.c.labels.type) if labels else None)
            )
        )
        overdue = [
            each
            for each in tx.execute(waiting)
            if (each.ready_at or each.due_at) + read_rules(each.rules).catch_up_window < tx.now
        ][:_BATCH]
        if overdue:
            locked = settling.lock_runs(tx, {each.run_id for each in overdue})
            reason = reasons.no_node(pinned_node or ", ".join(labels) or EVERY_NODE)
            which = attempts.c.id.in_([each.id for each in overdue])
            settling.cancel_waiting(tx, which, Status.MISSED, reason)
            settling.settle(tx, locked)
