"""Which runs go on while the service that started them is away."""

from collections.abc import Collection

from sqlalchemy import select

from jobs.messages import Message
from jobs.rules import reasons
from jobs.store.db.batch import among
from jobs.store.db.schema import (
    attempt_holder,
    attempt_is_claimed,
    attempts,
    node_is_present,
    nodes,
)
from jobs.store.db.transaction import Transaction


def reasons_of(tx: Transaction, run_ids: Collection[int]) -> dict[int, Message]:
    if not run_ids:
        return {}
    query = select(*attempts.c["run_id", "node", "lease_until"]).where(
        among(attempts.c.run_id, run_ids),
        attempt_is_claimed,
        attempts.c.lease_until.is_not(None),
        attempt_holder.not_in(select(nodes.c.id).where(node_is_present)),
    )
    return {run_id: reasons.service_away(node, until) for run_id, node, until in tx.execute(query)}
