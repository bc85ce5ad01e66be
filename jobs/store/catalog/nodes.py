"""Which nodes there are, and whether they are alive."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, delete, func, select, update

from jobs.model.node import Node, NodeState
from jobs.rules.events import Signal
from jobs.rules.unreadable import Unreadable
from jobs.store.db.schema import (
    attempt_holder,
    attempt_is_claimed,
    node_is_present,
    nodes,
)
from jobs.store.db.transaction import Transaction

_busy = select(func.count()).where(attempt_is_claimed, attempt_holder == nodes.c.id)
_NODES = select(nodes, _busy.scalar_subquery().label("busy")).order_by(
    nodes.c.name, nodes.c.started_at
)


def current(tx: Transaction) -> list[Node]:
    """Return the nodes that are present, and those that have left lately."""
    return [_from_row(row) for row in tx.execute(_NODES)]


def any_can_read(tx: Transaction, job: Unreadable) -> bool:
    """Say whether a node of a later release is there to look after the job."""
    needed = job.features
    return bool(needed and any(node.present and node.handles(needed) for node in current(tx)))


def any_serves(tx: Transaction, source: str | None) -> bool:
    """Say whether a node that is present applies this source at each start and reload."""
    if source is None:
        return False
    served = tx.execute(select(nodes.c.served_sources).where(node_is_present)).scalars()
    return any(source in (sources or ()) for sources in served)


def served_sources(tx: Transaction, node_id: str) -> list[str]:
    return tx.execute(select(nodes.c.served_sources).filter_by(id=node_id)).scalar() or []


def set_served_sources(tx: Transaction, node_id: str, sources: list[str]) -> None:
    tx.execute(update(nodes).filter_by(id=node_id).values(served_sources=sources))


def join(tx: Transaction, node: Node) -> None:
    tx.execute(delete(nodes).where(nodes.c.name == node.name, ~node_is_present))
    tx.put(nodes, **node.model_dump(exclude={"busy"}))
    tx.events.append(Signal.TOGETHER)  # A run may fit now that did not before.


def beat(tx: Transaction, node_id: str) -> NodeState | None:
    """Note a heartbeat. Return the node's state, or None if the others have given it up."""
    alive = update(nodes).where(nodes.c.id == node_id, node_is_present).values(heartbeat_at=tx.now)
    return tx.execute(alive.returning(nodes.c.state)).scalar()


def start_listening(tx: Transaction, node_id: str) -> None:
    tx.execute(update(nodes).where(nodes.c.id == node_id).values(listening_since=tx.now))


def listening_since(tx: Transaction, node_timeout: timedelta) -> datetime | None:
    """Return the time since which some node has been able to take pings without a break."""
    is_in_touch = node_is_present & (nodes.c.heartbeat_at >= tx.now - node_timeout / 2)
    return tx.execute(select(func.min(nodes.c.listening_since)).where(is_in_touch)).scalar()


def set_state(tx: Transaction, node_id: str, state: NodeState) -> None:
    tx.execute(update(nodes).where(nodes.c.id == node_id, node_is_present).values(state=state))
    tx.events += [Signal.QUEUE, Signal.TOGETHER]


def _from_row(row: Row[*tuple[Any, ...]]) -> Node:
    lists = {
        "labels": row.labels or [],
        "features": row.features or [],
        "script_types": row.script_types or None,
    }
    return Node(**{**row._mapping, **lists})
