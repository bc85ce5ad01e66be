"""What queued runs wait for. It is worked out on reading, so it cannot go stale."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, case, select

from jobs.messages import Message
from jobs.model import reasons
from jobs.model.definition import EVERY_NODE
from jobs.model.node import Node, Pool
from jobs.store import nodes, pools
from jobs.store.batch import among
from jobs.store.claims import earlier_runs
from jobs.store.schema import attempt_is_active, attempts
from jobs.store.transaction import Transaction

_run_ahead = earlier_runs.order_by(earlier_runs.selected_columns.run_id.desc()).limit(1)


def reasons_of(tx: Transaction, run_ids: Collection[int]) -> dict[int, Message]:
    if not run_ids:
        return {}
    ahead = case((attempts.c.in_turn, _run_ahead.scalar_subquery())).label("ahead")
    query = select(attempts, ahead).where(among(attempts.c.run_id, run_ids), attempt_is_active)
    # Of a run's attempts, the oldest speaks for it.
    first = {each.run_id: each for each in tx.execute(query.order_by(attempts.c.id.desc()))}
    cluster, limits = nodes.current(tx), pools.by_name(tx)
    return {run_id: _reason(tx, each, cluster, limits) for run_id, each in first.items()}


def _reason(
    tx: Transaction, attempt: Row[*tuple[Any, ...]], cluster: list[Node], limits: dict[str, Pool]
) -> Message:
    together = attempt.held is not None
    if attempt.claim:
        return reasons.waiting_for_all_tasks(attempt.task_count) if together else reasons.STARTING
    if attempt.ready_at and attempt.ready_at > tx.now:
        return reasons.waiting_to_retry(attempt.number, attempt.ready_at)
    if attempt.ahead:
        return reasons.waiting_for_run(attempt.ahead)
    if not any(node.takes(attempt.labels, attempt.pinned_node) for node in cluster):
        return reasons.waiting_for_node(
            attempt.pinned_node or ", ".join(attempt.labels) or EVERY_NODE
        )
    pool = limits.get(attempt.pool)
    if pool and pool.running + (attempt.task_count if together else 1) > pool.limit:
        return reasons.waiting_for_pool(pool.name, pool.limit)
    return (
        reasons.waiting_for_all_tasks(attempt.task_count) if together else reasons.WAITING_FOR_SLOT
    )
