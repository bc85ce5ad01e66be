"""Named limits on how many attempts run at once."""

from sqlalchemy import delete, exists, func, select

from jobs.model.access import Scope
from jobs.model.node import Pool
from jobs.model.versioning import version_of
from jobs.rules.events import Signal
from jobs.rules.workflow import read_workflow
from jobs.store.catalog import jobs, teams
from jobs.store.db.schema import (
    attempt_is_claimed,
    attempt_is_waiting,
    attempts,
    pools,
    run_is_active,
    runs,
)
from jobs.store.db.transaction import Transaction

_in_pool = attempts.c.pool == pools.c.name
_running = select(func.count()).where(attempt_is_claimed, _in_pool).scalar_subquery()
# A full pool is not locked, or every claim on every node would wait its turn for hours.
_IN_DEMAND = (
    select(pools.c.name, pools.c.limit)
    .where(exists().where(attempt_is_waiting, _in_pool), _running < pools.c.limit)
    .order_by(pools.c.name)
    .with_for_update(of=pools)
)
_RUNNING = select(attempts.c.pool, func.count()).where(attempt_is_claimed).group_by(attempts.c.pool)
_POOLS = select(
    pools,
    _running.label("running"),
    select(func.count()).where(attempt_is_waiting, _in_pool).scalar_subquery().label("queued"),
).order_by(pools.c.name)


def lock_those_in_demand(tx: Transaction) -> dict[str, int]:
    """Lock each pool that has room and a waiting attempt, and return its number of free places."""
    room = tx.pairs(_IN_DEMAND)
    # A second statement does the counting, so that it sees the claims of the lock's last holder.
    for name, running in tx.execute(_RUNNING) if room else ():
        if name in room:
            room[name] -= running
    return room


def by_name(tx: Transaction) -> dict[str, Pool]:
    return {
        row.name: Pool(**row._mapping, version=version_of(row.limit)) for row in tx.execute(_POOLS)
    }


def visible(tx: Transaction, scope: Scope) -> dict[str, Pool]:
    """A team sees the pools that it may use."""
    if scope.is_everything:
        return by_name(tx)
    allowed = {name for team in teams.by_name(tx, scope).values() for name in team.pools}
    return {name: pool for name, pool in by_name(tx).items() if name in allowed}


def put(tx: Transaction, name: str, limit: int) -> None:
    tx.put(pools, name=name, limit=limit)
    tx.events += [Signal.QUEUE, Signal.TOGETHER]


def remove(tx: Transaction, name: str) -> None:
    tx.execute(delete(pools).where(pools.c.name == name))


def is_named(tx: Transaction, name: str) -> bool:
    """Say whether a job names the pool, or a step of an active run does."""
    steps = [step for job in jobs.mentioning(tx, name) for step in job.rules.steps]
    active = select(runs.c.workflow).where(run_is_active, runs.c.workflow.is_not(None)).distinct()
    for workflow in filter(None, map(read_workflow, tx.execute(active).scalars())):
        steps += workflow.steps
    return any(step.pool == name for step in steps) or bool(jobs.find_all(tx, "pool", [name]))
