"""A look at all jobs at once."""

from collections.abc import Collection, Iterable
from datetime import datetime

from jobs.model.access import Access, Actor, Role
from jobs.model.attention import Attention, AttentionQuery
from jobs.model.overview import Future, Overview, Past, Result
from jobs.settings import Settings
from jobs.store.db.scopes import job_ids_in
from jobs.store.db.transaction import Transaction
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
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return attention(tx, access.scope, query, node_timeout=self._node_timeout)

    def now(self) -> datetime:
        with self._store.read() as tx:
            return tx.now

    def summary(self, actor: Actor) -> Overview:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return Overview(
                running=overview.running(tx, access.scope, limit=_ROWS),
                coming=next_starts.coming(
                    tx, access.scope, due_from=tx.now - LATE_AFTER, limit=_ROWS
                ),
            )

    def recent_results(self, actor: Actor, job_ids: Iterable[str]) -> dict[str, list[Result]]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return overview.recent_results(tx, _visible(tx, access, job_ids), limit=_RESULTS)

    def past(self, actor: Actor, job_ids: Collection[str], *, since: datetime) -> Past:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return Past(
                timeline.runs_by_minute(tx, access.scope, since=since),
                timeline.stretches(tx, _visible(tx, access, job_ids), since=since),
            )

    def future(self, actor: Actor, job_ids: Collection[str], *, until: datetime) -> Future:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return future(tx, access.scope, _visible(tx, access, job_ids), until=until)


def _visible(tx: Transaction, access: Access, job_ids: Iterable[str]) -> Collection[str]:
    scope = access.scope
    return list(job_ids) if scope.is_everything else job_ids_in(tx, scope).intersection(job_ids)
