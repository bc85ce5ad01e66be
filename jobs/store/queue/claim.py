"""Hands waiting attempts to a node."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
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
    true,
    update,
)

from jobs.messages import Message
from jobs.model.node import Node, NodeState
from jobs.model.run import Status, Trigger
from jobs.rules.events import Signal
from jobs.rules.run_inputs import RunInputs
from jobs.store.catalog import pools
from jobs.store.db.batch import among, columns_for
from jobs.store.db.schema import (
    READY_ORDER,
    attempt_is_claimed,
    attempt_is_held_back,
    attempt_is_ours_to_run,
    attempt_is_waiting,
    attempt_starts_alone,
    attempt_waits_for_earlier_runs,
    attempt_waits_out_a_pause,
    attempts,
    job_reports,
    job_versions,
    nodes,
    runs,
)
from jobs.store.db.schema import pools as pool_table
from jobs.store.db.transaction import Lookup, Transaction
from jobs.store.db.types import UNREADABLE_TIME, constant
from jobs.store.queue.locking import lock_runs
from jobs.store.queue.stop import end_if_no_longer_wanted


class ClaimedAttempt(NamedTuple):
    attempt_id: int
    run_id: int
    task: int
    task_count: int
    number: int
    step: str | None
    step_task: int | None
    due_at: datetime
    sort_order: int
    stop_reason: Message | None
    job_id: str
    labels: tuple[str, ...]
    pinned_node: str | None
    params: dict[str, str] | None
    definition: str | None
    state: dict[str, str] | None
    inputs: RunInputs | None

    @property
    def task_index(self) -> int:
        """The index among the `task_count` tasks of its run, or of its step."""
        return self.task if self.step_task is None else self.step_task

    @property
    def damaged_column(self) -> str | None:
        """Name a column from which the script would get a wrong value, if there is one."""
        damaged = {
            "params": self.params is not None and not isinstance(self.params, dict),
            "state": self.state is not None and not isinstance(self.state, dict),
            "inputs": self.inputs is not None and not isinstance(self.inputs, dict),
            "due_at": self.due_at == UNREADABLE_TIME,
            "task": not 0 <= self.task_index < self.task_count,
            "number": self.number < 1,
        }
        return next((name for name, is_damaged in damaged.items() if is_damaged), None)


class Target(NamedTuple):
    """What an attempt asks of its node."""

    labels: tuple[str, ...]
    pinned_node: str | None


class _Candidate(NamedTuple):
    """An attempt that could be claimed. The fields are in the order of its priority."""

    is_backfill: bool
    has_slot: bool
    """Its job has a slot already, or is about to get one for an earlier attempt."""
    due_at: datetime
    sort_order: int
    id: int
    job_id: str


_earlier = attempts.alias("earlier")
_earlier_run = runs.alias("earlier_run")
_its_active_attempts = (
    exists()
    .where(_earlier.c.run_id == _earlier_run.c.id, _earlier.c.finished_at.is_(None))
    .correlate_except(_earlier)
)
earlier_runs = select(_earlier_run.c.id).where(
    _earlier_run.c.job_id == attempts.c.job_id,
    _earlier_run.c.id < attempts.c.run_id,
    _earlier_run.c.finished_at.is_(None),
    # Tasks that are tied to different nodes do not overlap.
    attempts.c.pinned_node.is_(None)
    | _its_active_attempts.where(
        func.coalesce(_earlier.c.pinned_node == attempts.c.pinned_node, True)
    )
    | ~_its_active_attempts,
)
"""The active runs that an attempt waits for, if its overlap rule makes it wait."""

_needs_only_its_time = (
    attempt_is_waiting
    & attempt_is_ours_to_run
    & (~attempt_waits_for_earlier_runs | ~earlier_runs.exists())
    & ~attempt_waits_out_a_pause
)
# Each of these is one range of the index, so each has its own queries.
_TIME_HAS_COME = (attempts.c.ready_at.is_(None), attempts.c.ready_at <= bindparam("now"))
attempt_is_ready = _needs_only_its_time & or_(*_TIME_HAS_COME)
"""The attempt could start now, if there were a slot and a place in its pool."""

_its_run = select(runs).where(runs.c.id == attempts.c.run_id).correlate(attempts)
_its_version = _its_run.where(
    job_versions.c.job_id == runs.c.job_id, job_versions.c.version == runs.c.job_version
)
_its_definition = Lookup(_its_version.with_only_columns(job_versions.c.definition))
CLAIMED_COLUMNS = columns_for(
    ClaimedAttempt,
    attempts,
    attempt_id=attempts.c.id,
    params=Lookup(_its_run.with_only_columns(runs.c.params)),
    inputs=Lookup(_its_run.with_only_columns(runs.c.inputs)),
    definition=_its_definition,
    state=Lookup(
        select(job_reports.c.state)
        .where(job_reports.c.job_id == attempts.c.job_id)
        .correlate(attempts)
    ),
)
_DUE_NOW = (
    select(_its_definition, attempts.c.step)
    .where(attempt_is_waiting, attempts.c.pool.is_(None), attempts.c.ready_at.is_(None))
    .where(attempts.c.due_at == bindparam("now"))
    .order_by(*READY_ORDER)
    .limit(bindparam("limit"))
)
_next_retry = (
    select(attempts.c.ready_at)
    .where(attempt_is_waiting, attempts.c.ready_at > bindparam("now"))
    .order_by(*READY_ORDER)
    .limit(1)
)
_next_retry_in_pool = _next_retry.where(attempts.c.pool == pool_table.c.name).scalar_subquery()
_NEXT_RETRIES = select(
    _next_retry.where(attempts.c.pool.is_(None)).scalar_subquery(),
    select(func.min(_next_retry_in_pool)).select_from(pool_table).scalar_subquery(),
)
_in_queue_order = attrgetter("due_at", "sort_order", "attempt_id")


# Tasks that start together keep their slots idle until all have one, so they give way to nothing.
_is_backfill = (
    attempt_starts_alone & _its_run.where(runs.c.trigger == constant(Trigger.BACKFILL)).exists()
)
_has_slot = attempt_starts_alone & exists().where(
    _earlier.c.job_id == attempts.c.job_id,
    _earlier.c.finished_at.is_(None),
    func.coalesce(_earlier.c.pinned_node == attempts.c.pinned_node, True),
    _earlier.c.claim.is_not(None)
    | (
        (_earlier.c.id < attempts.c.id)
        & func.coalesce(_earlier.c.ready_at <= bindparam("now"), True)
    ),
)
# These have a slot too. Saying so saves looking it up for each task of a wide fan-out.
_is_behind_a_candidate = (
    attempt_starts_alone
    & (attempts.c.job_id == bindparam("busiest_job"))
    & (attempts.c.id > bindparam("its_candidate"))
)
_has_no_slot = ~_is_behind_a_candidate & ~_has_slot
_TIERS = (true(), _has_no_slot & ~_is_backfill, ~_is_backfill, _has_no_slot)

_Query = Select[*tuple[Any, ...]]


class Queue:
    """The queue as one node sees it.

    Live due times go before backfills. Within each, a job that has no slot goes before one that
    has, and after that the oldest due time goes first.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        self._without_pool = self._queries(attempts.c.pool.is_(None))
        self._in_pool = self._queries(attempts.c.pool == bindparam("in_pool"))
        self._take = (
            update(attempts)
            .where(among(attempts.c.id, bindparam("attempt_ids")))
            .values(claim=node.id, node=node.name, status=constant(Status.QUEUED))
            .returning(*CLAIMED_COLUMNS)
        )

    def claim(
        self, tx: Transaction, slots: int, *, ahead: int = 0, except_jobs: Collection[str] = ()
    ) -> list[ClaimedAttempt]:
        """Take attempts for `slots`, and `ahead` more that are in no pool, the most urgent first.

        None may start until the transaction has committed.
        """
        wanted = {"now": tx.now, "except_jobs": except_jobs}
        in_pools = []
        for pool, room in pools.lock_those_in_demand(tx).items() if slots else ():
            if room > 0:
                in_pools += _best(tx, self._in_pool, min(room, slots), wanted | {"in_pool": pool})
        others = _best(tx, self._without_pool, slots + ahead, wanted)
        chosen = sorted(in_pools + others)[:slots]
        chosen += [each for each in others if not chosen or each > chosen[-1]][:ahead]
        if not chosen:
            return []
        taken = tx.execute(self._take, {"attempt_ids": [each.id for each in chosen]}).all()
        by_id = {row[0]: ClaimedAttempt._make(row) for row in taken}
        claimed = [by_id[each.id] for each in chosen]
        return sorted(claimed[:slots], key=_in_queue_order) + claimed[slots:]

    def _queries(self, in_pool: ColumnElement[bool]) -> list[list[_Query]]:
        """Return, for each range of the index, one query for each tier."""
        node = self.node
        named = (
            attempts.c.labels.contains(f"\n{word}\n", autoescape=True) for word in node.known_as
        )
        oldest = (
            select(*columns_for(_Candidate, attempts, is_backfill=_is_backfill, has_slot=_has_slot))
            .where(
                _needs_only_its_time,
                in_pool,
                ~attempt_is_held_back,
                or_(attempts.c.labels.is_(None), *named),
                attempts.c.pinned_node.is_(None) | (attempts.c.pinned_node == node.name),
                ~among(attempts.c.job_id, bindparam("except_jobs")),
                exists().where(nodes.c.id == node.id, nodes.c.state == NodeState.LIVE),
            )
            .order_by(*READY_ORDER)
            .limit(bindparam("limit"))
            .with_for_update(of=attempts, key_share=True, skip_locked=True)
        )
        return [[oldest.where(time, tier) for tier in _TIERS] for time in _TIME_HAS_COME]


def _best(
    tx: Transaction, ranges: Sequence[Sequence[_Query]], limit: int, wanted: dict[str, Any]
) -> list[_Candidate]:
    found = (each for queries in ranges for each in _best_in_range(tx, queries, limit, wanted))
    return sorted(found)[:limit]


def _best_in_range(
    tx: Transaction, queries: Sequence[_Query], limit: int, wanted: dict[str, Any]
) -> list[_Candidate]:
    """Return the attempts that go first. These are mostly the oldest, which one query finds."""

    def fetch(query: _Query) -> list[_Candidate]:
        return list(map(_Candidate._make, tx.execute(query, wanted | {"limit": limit}).all()))

    oldest, *tiers = queries
    found = fetch(oldest)
    if len(found) < limit or not any(each.is_backfill or each.has_slot for each in found):
        return found
    ((busiest, _),) = Counter(each.job_id for each in found).most_common(1)
    its_candidate = min(each.id for each in found if each.job_id == busiest)
    wanted = wanted | {"busiest_job": busiest, "its_candidate": its_candidate}
    better: dict[int, _Candidate] = {}
    # Unless some of those that were found are backfills, only the first tier can beat them.
    for tier in tiers if any(each.is_backfill for each in found) else tiers[:1]:
        better |= {each.id: each for each in fetch(tier)}
        if len(better) >= limit:
            break
    return sorted(({each.id: each for each in found} | better).values())[:limit]


def scripts_due_now(tx: Transaction, *, limit: int) -> Iterable[tuple[str | None, str | None]]:
    """Return the definition and the step of the waiting attempts that are due at this very time."""
    return tx.execute(_DUE_NOW, {"now": tx.now, "limit": limit}).all()


def waiting_targets(tx: Transaction) -> list[Target]:
    query = select(*columns_for(Target, attempts)).where(attempt_is_waiting).distinct()
    return list(map(Target._make, tx.execute(query)))


def next_retry_time(tx: Transaction) -> datetime | None:
    return min(filter(None, tx.execute(_NEXT_RETRIES, {"now": tx.now}).one()), default=None)


def _attempts_claimed_by(tx: Transaction, node_id: str) -> dict[int, int]:
    """Return the run's id for each attempt that the database says this node has."""
    query = select(attempts.c.id, attempts.c.run_id).where(
        attempt_is_claimed, attempts.c.claim == node_id
    )
    return tx.pairs(query)


def put_back_unknown_attempts(tx: Transaction, node_id: str, known: Collection[int]) -> None:
    """Put back what the node has let go of, or whose claim committed although it seemed to fail."""
    unknown = {
        id_: run_id for id_, run_id in _attempts_claimed_by(tx, node_id).items() if id_ not in known
    }
    if unknown:
        locked = lock_runs(tx, set(unknown.values()))
        put_back_attempts(tx, node_id, unknown)
        end_if_no_longer_wanted(tx, locked)


def put_back_attempts(tx: Transaction, node_id: str, attempt_ids: Collection[int]) -> None:
    """Return attempts to the queue. The node has claimed them, and must not have started them."""
    ours = among(attempts.c.id, attempt_ids) & attempt_is_claimed & (attempts.c.claim == node_id)
    unclaimed = dict.fromkeys(["claim", "node", "address", "lease_until", "adopted_by"])
    tx.execute(update(attempts).where(ours).values(unclaimed))
    tx.events.append(Signal.QUEUE)
