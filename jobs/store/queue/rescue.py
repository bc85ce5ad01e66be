"""Ends the attempts whose node is gone, or never came."""

from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Row, exists, false, func, literal, select, text, update

from jobs.model.node import NodeState
from jobs.model.run import Status
from jobs.model.script_fields import EVERY_NODE
from jobs.rules import reasons
from jobs.rules.events import NodeLost
from jobs.rules.job_rules import JobRules, read_rules
from jobs.store.catalog import nodes as node_store
from jobs.store.db.batch import among
from jobs.store.db.schema import (
    attempt_holder,
    attempt_is_claimed,
    attempt_is_ours_to_run,
    attempt_is_waiting,
    attempts,
    jobs,
    node_is_present,
    nodes,
    run_is_of_a_call,
    runs,
)
from jobs.store.db.transaction import Transaction
from jobs.store.queue.claim import Target, waiting_targets
from jobs.store.queue.finish import end_waiting_attempts, update_runs
from jobs.store.queue.locking import lock_runs
from jobs.store.queue.record import Outcome, record_results

_BATCH = 500
# A call is never missed: it waits for a node for as long as its job exists.
_is_of_a_call = exists().where(runs.c.id == attempts.c.run_id, run_is_of_a_call)
# PostgreSQL ends a transaction that is idle for too long, but not one whose client froze halfway
# through a batch of statements, or while reading a large answer.
_END_STALLED = text(
    """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = 'jobclock'
      AND backend_xid IS NOT NULL AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - :idle_limit
    """
)


def end_stalled_transactions(tx: Transaction, *, idle_limit: timedelta) -> None:
    """Free the rows that a frozen node has locked."""
    if tx.on_postgres:
        tx.execute(_END_STALLED, {"idle_limit": idle_limit})


def limit_lock_waits(tx: Transaction, seconds: float) -> None:
    """A rescuer that waited for a frozen node's locks would never come round to freeing them."""
    if tx.on_postgres:
        tx.execute(select(func.set_config("lock_timeout", f"{seconds}s", True)))


def give_up_nodes(tx: Transaction, *, silent_since: datetime) -> list[str]:
    """Mark the silent nodes as lost, and return their names."""
    silent = update(nodes).where(node_is_present, nodes.c.heartbeat_at < silent_since)
    names = list(tx.execute(silent.values(state=NodeState.LOST).returning(nodes.c.name)).scalars())
    tx.events += map(NodeLost, names)
    return names


def give_up_all_nodes(tx: Transaction) -> None:
    """Only a service that knows that it is the only one may call this."""
    tx.execute(update(nodes).where(node_is_present).values(state=NodeState.LOST))


def lose_orphaned_attempts(tx: Transaction, *, with_ended_leases: bool = False) -> None:
    """After an outage, a lease may only look ended: its node needs time to renew it."""
    present = select(nodes.c.id).where(node_is_present)
    lease = attempts.c.lease_until
    has_no_lease = lease.is_(None) | (lease < tx.now if with_ended_leases else false())
    orphans = (
        select(*attempts.c["id", "run_id", "claim", "node", "due_at", "ready_at", "started_at"])
        .add_columns(nodes.c.heartbeat_at)
        .outerjoin_from(attempts, nodes, nodes.c.id == attempt_holder)
        .where(attempt_is_claimed, attempts.c.claim.not_in(present), has_no_lease)
        .order_by(attempts.c.claim)
    )
    run_ids = {orphan.run_id for orphan in tx.execute(orphans)}
    if not run_ids:
        return
    lock_runs(tx, run_ids)
    # A node may have adopted some of them before the lock was taken.
    found = tx.execute(orphans.where(among(attempts.c.run_id, run_ids))).all()
    for node_id, group in groupby(found, lambda orphan: orphan.claim):
        outcomes = [
            Outcome(
                each.id,
                each.run_id,
                Status.LOST,
                _last_heard(tx, each),
                reasons.node_lost(each.node),
            )
            for each in group
        ]
        record_results(tx, node_id, outcomes=outcomes)


def _last_heard(tx: Transaction, orphan: Row[*tuple[Any, ...]]) -> datetime:
    """The time that the node was away must not count as the attempt's duration."""
    known = (orphan.heartbeat_at or tx.now, orphan.due_at, orphan.ready_at, orphan.started_at)
    last: datetime = max(filter(None, known))
    return min(last, tx.now)


def targets_without_a_node(tx: Transaction) -> dict[Target, list[datetime]]:
    """Return what waiting attempts ask for in vain, and when each node that had it was heard."""
    cluster = node_store.current(tx)
    found = {}
    for target in waiting_targets(tx):
        suitable = [node for node in cluster if node.suits(*target)]
        if not any(node.present for node in suitable):
            found[target] = [node.heartbeat_at for node in suitable]
    return found


def miss_unclaimable_attempts(tx: Transaction) -> None:
    """End the attempts that have found no matching node within their job's catch-up window."""
    # Days spent in a pool's queue do not count, or a restart would empty that queue.
    for (labels, pinned_node), last_heard in targets_without_a_node(tx).items():
        waiting = (
            select(*attempts.c["id", "run_id", "due_at", "ready_at"], jobs.c.rules)
            .outerjoin_from(attempts, jobs, jobs.c.id == attempts.c.job_id)
            .where(
                attempt_is_waiting, attempt_is_ours_to_run, attempts.c.pinned_node == pinned_node
            )
            .where(~_is_of_a_call | jobs.c.id.is_(None))
            .where(
                attempts.c.labels == (literal(labels, attempts.c.labels.type) if labels else None)
            )
        )
        overdue = [
            each
            for each in tx.execute(waiting)
            if tx.now - max([each.ready_at or each.due_at, *last_heard])
            >= _longest_wait(each.rules)
        ]
        # It takes whole runs, since tasks that start together would wait for ever for a missed one.
        run_ids = set(sorted({each.run_id for each in overdue})[:_BATCH])
        if run_ids:
            locked = lock_runs(tx, run_ids)
            reason = reasons.no_node(pinned_node or ", ".join(labels) or EVERY_NODE)
            ending = [each for each in overdue if each.run_id in run_ids]
            missed = among(attempts.c.id, (each.id for each in ending if each.rules is not None))
            end_waiting_attempts(tx, missed, Status.MISSED, reason)
            removed = among(attempts.c.id, (each.id for each in ending if each.rules is None))
            end_waiting_attempts(tx, removed, Status.MISSED, reasons.JOB_REMOVED)
            update_runs(tx, locked)


def _longest_wait(rules: str | None) -> timedelta:
    """Say how long an attempt waits for a node. `rules` is None if its job has been removed."""
    try:
        return timedelta() if rules is None else read_rules(rules).catch_up_window
    except ValidationError:
        return JobRules.catch_up_window
