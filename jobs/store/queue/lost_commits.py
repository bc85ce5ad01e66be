"""What a node does, and whom it tells, once it has noticed that the database lost commits."""

from datetime import datetime

from sqlalchemy import select

from jobs.model.job import SERVICE
from jobs.model.node import Node, NodeState
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.rules.events import CommitsLost
from jobs.store.access import audit
from jobs.store.alerts.raising import alert_on_lost_commits
from jobs.store.catalog import nodes
from jobs.store.db.schema import attempt_is_claimed, attempts
from jobs.store.db.schema import audit as audit_table
from jobs.store.db.transaction import Transaction
from jobs.store.queue.record import Outcome, record_results

AUDIT_ACTION = "database.commits_lost"


def leave(tx: Transaction, node: Node) -> None:
    """End the node's old claim. An attempt under it may have ended, with its result now lost.

    One with a lease goes on, since its retry must not start before its script has ended.
    """
    ending = select(attempts.c.id, attempts.c.run_id).where(
        attempt_is_claimed, attempts.c.claim == node.id, attempts.c.lease_until.is_(None)
    )
    outcomes = [
        Outcome(attempt_id, run_id, Status.LOST, tx.now, reasons.COMMITS_LOST)
        for attempt_id, run_id in tx.execute(ending)
    ]
    nodes.set_state(tx, node.id, NodeState.STOPPED)
    record_results(tx, node.id, outcomes=outcomes)


def tell(tx: Transaction, node: Node, loss: CommitsLost) -> None:
    """Write the audit entry and raise the alert, unless another node has for the same failover."""
    tx.lock("lost commits")
    if any(since <= loss.last_lost_at <= until for since, until in spans(tx, loss.last_lost_at)):
        return
    span = {"since": loss.since.isoformat(), "until": loss.until.isoformat()}
    audit.note(tx, SERVICE, AUDIT_ACTION, node.name, **span)
    alert_on_lost_commits(tx, loss)


def spans(tx: Transaction, noticed_since: datetime) -> list[tuple[datetime, datetime]]:
    """Return the start and end of each span whose commits may be gone, oldest first."""
    query = select(audit_table.c.details, audit_table.c.at).where(
        audit_table.c.action == AUDIT_ACTION, audit_table.c.at >= noticed_since
    )
    return [
        (_time(details, "since", at), _time(details, "until", at))
        for details, at in tx.execute(query.order_by(audit_table.c.id))
    ]


def _time(details: dict[str, str] | None, name: str, otherwise: datetime) -> datetime:
    try:
        return datetime.fromisoformat((details or {})[name]).astimezone(otherwise.tzinfo)
    except (KeyError, TypeError, ValueError):
        return otherwise
