"""A look at all jobs at once."""

from collections.abc import Collection, Iterable
from datetime import datetime

from jobs.model.access import Actor, Role
from jobs.model.attention import Attention, AttentionQuery
from jobs.model.overview import Future, Overview, Past, Result
from jobs.settings import Settings
from jobs.store.reports import next_starts, overview, timeline
from jobs.store.reports.attention.account import attention
from jobs.store.reports.attention.of_runs import LATE_AFTER
from jobs.store.reports.future import future
from jobs.store.store import Store

_ROWS = 8
_RESULTS = 12


class OverviewAdmin:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._node_timeout = settings.node_timeout

    def attention(self, actor: Actor, query: AttentionQuery) -> Attention:
        actor.require(Role.VIEWER)
        with self._store.read() as tx:
            return attention(tx, query, node_timeout=self._node_timeout)

    def now(self) -> datetime:
        with self._store.read() as tx:
            return tx.now

    def summary(self, actor: Actor) -> Overview:
        actor.require(Role.VIEWER)
        with self._store.read() as tx:
            return Overview(
                running=overview.running(tx, limit=_ROWS),
                coming=next_starts.coming(tx, due_from=tx.now - LATE_AFTER, limit=_ROWS),
            )

    def recent_results(self, actor: Actor, job_ids: Iterable[str]) -> dict[str, list[Result]]:
        actor.require(Role.VIEWER)
        with self._store.read() as tx:
            return overview.recent_results(tx, job_ids, limit=_RESULTS)

    def past(self, actor: Actor, job_ids: Collection[str], *, since: datetime) -> Past:
        actor.require(Role.VIEWER)
        with self._store.read() as tx:
            return Past(
                timeline.runs_by_minute(tx, since=since),
                timeline.stretches(tx, job_ids, since=since),
            )

    def future(self, actor: Actor, job_ids: Collection[str], *, until: datetime) -> Future:
        actor.require(Role.VIEWER)
        with self._store.read() as tx:
            return future(tx, job_ids, until=until)
