"""Puts the concerns of every kind together."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from jobs.model.access import Scope
from jobs.model.attention import Attention, AttentionQuery, Concern, ConcernKind, Concerns
from jobs.model.overview import Sample
from jobs.model.queries import JobQuery
from jobs.store.catalog import jobs, nodes
from jobs.store.db.transaction import Transaction
from jobs.store.reports.attention import of_cluster, of_jobs, of_runs


def attention(
    tx: Transaction, scope: Scope, query: AttentionQuery, *, node_timeout: timedelta
) -> Attention:
    cluster = nodes.current(tx)
    silent_since = tx.now - node_timeout
    lost = [node for node in cluster if node.is_lost(silent_since)]
    running = [node for node in cluster if node.present and node not in lost]
    finders: dict[ConcernKind, Callable[[int], Sample[Concern]]] = {
        ConcernKind.UNREADABLE: partial(of_jobs.unreadable, tx, scope),
        ConcernKind.FAILING: partial(of_jobs.failing, tx, scope),
        ConcernKind.UNEXPECTED: partial(of_jobs.unexpected, tx, scope),
        ConcernKind.MISSED: partial(of_jobs.missed, tx, scope),
        ConcernKind.STUCK: lambda limit: of_runs.stuck(tx, scope, cluster, limit).followed_by(
            of_jobs.with_stranded_calls(tx, scope, limit), limit
        ),
        ConcernKind.UNDELIVERED: partial(of_cluster.undelivered, tx, scope),
        ConcernKind.LOST_NODE: partial(of_cluster.lost_nodes, lost if scope.is_everything else []),
        ConcernKind.APPROVAL: partial(of_runs.awaiting_approval, tx, scope),
        ConcernKind.LATE: partial(of_runs.late, tx, scope, cluster),
        ConcernKind.SLOW: partial(of_runs.slow, tx, scope),
        ConcernKind.RETRYING: partial(of_runs.retrying, tx, scope),
        ConcernKind.CALENDAR_ENDING: partial(of_jobs.calendars_that_run_out, tx, scope),
    }
    wanted = [query.kind] if query.kind else list(ConcernKind)
    concerns = [
        Concerns(kind=kind, severity=kind.severity, total=found.total, items=found.items)
        for kind in wanted
        if (found := finders[kind](query.limit)).total
    ]
    return Attention.of(
        concerns, at=tx.now, jobs=jobs.count(tx, scope, JobQuery()), nodes=len(running)
    )
