"""What queued runs wait for. It is worked out on reading, so it cannot go stale."""

from collections.abc import Collection
from functools import cache, partial
from typing import Any

from sqlalchemy import Row, case, select

from jobs.messages import Message
from jobs.model.node import Node, NodeState, Pool
from jobs.model.script_fields import EVERY_NODE
from jobs.rules import reasons
from jobs.rules.pings import waiting_for_ping
from jobs.rules.placement import able_to_run
from jobs.store.catalog import nodes, pools, versions
from jobs.store.db.batch import among
from jobs.store.db.schema import (
    attempt_is_active,
    attempt_starts_together,
    attempt_waits_for_earlier_runs,
    attempt_waits_out_a_pause,
    attempts,
    runs,
)
from jobs.store.db.transaction import Transaction
from jobs.store.queue.claim import earlier_runs

_run_ahead = earlier_runs.order_by(earlier_runs.selected_columns.id.desc()).limit(1)


def reasons_of(tx: Transaction, run_ids: Collection[int]) -> dict[int, Message]:
    if not run_ids:
        return {}
    ahead = case((attempt_waits_for_earlier_runs, _run_ahead.scalar_subquery())).label("ahead")
    query = (
        select(attempts, ahead, attempt_starts_together.label("together"), runs.c.job_version)
        .add_columns(attempt_waits_out_a_pause.label("paused"))
        .join_from(attempts, runs)
        .where(among(attempts.c.run_id, run_ids), attempt_is_active)
    )
    # A run's reason is that of its oldest active attempt.
    first = {each.run_id: each for each in tx.execute(query.order_by(attempts.c.id.desc()))}
    cluster, limits = nodes.current(tx), pools.by_name(tx)
    job_of = cache(partial(versions.definition_of, tx))

    def hosts_of(attempt: Row[*tuple[Any, ...]]) -> list[Node]:
        matching = [node for node in cluster if node.takes(attempt.labels, attempt.pinned_node)]
        if len(matching) < 2:
            return matching
        job = versions.as_script(job_of(attempt.job_id, attempt.job_version), attempt.step)
        return able_to_run(matching, job) or matching

    drained = [node for node in cluster if node.state is NodeState.DRAINING]
    return {
        run_id: _reason(tx, each, hosts_of(each), drained, limits) for run_id, each in first.items()
    }


def _reason(
    tx: Transaction,
    attempt: Row[*tuple[Any, ...]],
    hosts: list[Node],
    drained: list[Node],
    limits: dict[str, Pool],
) -> Message:
    together = attempt.together
    if attempt.ping_by:
        return waiting_for_ping(attempt.ping_by)
    if attempt.claim:
        return reasons.waiting_for_all_tasks(attempt.task_count) if together else reasons.STARTING
    if attempt.ready_at and attempt.ready_at > tx.now:
        return reasons.waiting_to_retry(attempt.number, attempt.ready_at)
    if attempt.paused:
        return reasons.WAITING_FOR_RESUME
    if attempt.ahead:
        return reasons.waiting_for_run(attempt.ahead)
    if not hosts:
        for node in drained:
            if node.suits(attempt.labels, attempt.pinned_node):
                return reasons.waiting_for_drained_node(node.name)
        return reasons.waiting_for_node(
            attempt.pinned_node or ", ".join(attempt.labels) or EVERY_NODE
        )
    pool = limits.get(attempt.pool)
    if pool and pool.running + (attempt.task_count if together else 1) > pool.limit:
        return reasons.waiting_for_pool(pool.name, pool.limit)
    if together:
        return reasons.waiting_for_all_tasks(attempt.task_count)
    has_room = any(node.busy < node.slots for node in hosts)
    return reasons.ABOUT_TO_START if has_room else reasons.WAITING_FOR_SLOT
