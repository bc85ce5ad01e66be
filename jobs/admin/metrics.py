"""Metrics for Prometheus. Counters and histograms are this node's; gauges are the cluster's."""

import threading
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from jobs.model.access import Actor, Role, Scope
from jobs.model.node import NodeState
from jobs.model.run import ACTIVE, Status
from jobs.rules.events import Event, RetryPlanned, RunEnded
from jobs.store.alerts import channels
from jobs.store.catalog import nodes, pools
from jobs.store.db.transaction import Transaction
from jobs.store.reports import gauges
from jobs.store.store import Store

_LATENESS_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)
_DURATION_BUCKETS = (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 14_400, 86_400)
_MOST_UNCHECKED = 50_000


class _Collected(NamedTuple):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


class Metrics:
    def __init__(self, store: Store, *, most_jobs: int) -> None:
        self._store, self._most_jobs = store, most_jobs
        self._registry = registry = CollectorRegistry()
        runs = Counter(
            "jobclock_runs", "Runs that this node saw to their end.", ["status"], registry=registry
        )
        self._retries = Counter(
            "jobclock_retries", "Retries that this node planned.", registry=registry
        )
        self._lateness = Histogram(
            "jobclock_run_lateness_seconds",
            "From a run's due time to its start, counted when it ends.",
            buckets=_LATENESS_BUCKETS,
            registry=registry,
        )
        self._duration = Histogram(
            "jobclock_run_duration_seconds",
            "From a run's start to its end, with its retries.",
            buckets=_DURATION_BUCKETS,
            registry=registry,
        )
        # Every status has its series from the start, or rate() would miss its first run.
        self._runs = {status: runs.labels(status) for status in Status if status not in ACTIVE}
        self._lock = threading.Lock()
        self._unchecked: dict[int, float] = {}
        """The lateness of runs that may be backfills or reruns, which are not late at all."""
        store.subscribe(self._count)

    def exposition(self, actor: Actor) -> bytes:
        """A team gets only the gauges of its own jobs and channels."""
        scope = actor.access(Role.VIEWER).scope
        return generate_latest(_Collected(self._collect(scope)))

    def _collect(self, scope: Scope) -> list[Metric]:
        with self._store.read() as tx:
            found = [
                *_job_gauges(tx, scope, self._most_jobs),
                *_reported(tx, scope, self._most_jobs),
            ]
            if scope.is_everything:
                self._check_lateness(tx)
                found += [*_node_gauges(tx), *self._registry.collect()]
        return found

    def _count(self, event: Event) -> None:
        if isinstance(event, RetryPlanned):
            self._retries.inc()
        elif isinstance(event, RunEnded):
            self._runs[event.status].inc()
            if event.started_at:
                self._duration.observe((event.finished_at - event.started_at).total_seconds())
                self._note_lateness(event.run_id, (event.started_at - event.due_at).total_seconds())

    def _note_lateness(self, run_id: int, seconds: float) -> None:
        with self._lock:
            if seconds > 1 and len(self._unchecked) < _MOST_UNCHECKED:
                self._unchecked[run_id] = seconds
                return
        self._lateness.observe(max(seconds, 0))

    def _check_lateness(self, tx: Transaction) -> None:
        """This is left to the scrape, so that recording results needs no query for it."""
        with self._lock:
            unchecked, self._unchecked = self._unchecked, {}
        for run_id in unchecked.keys() - gauges.run_after_the_fact(tx, list(unchecked)):
            self._lateness.observe(unchecked[run_id])


def _node_gauges(tx: Transaction) -> Iterator[Metric]:
    cluster = nodes.current(tx)
    by_state = Tally(node.state for node in cluster)
    slots = sum(node.slots for node in cluster if node.state is NodeState.LIVE)
    yield _gauges("nodes", "Nodes.", "state", {state: by_state[state] for state in NodeState})
    yield _gauge("slots", "Slots of live nodes.", slots)
    yield _gauge("slots_busy", "Slots in use.", sum(node.busy for node in cluster))


def _job_gauges(tx: Transaction, scope: Scope, most_jobs: int) -> Iterator[Metric]:
    totals = gauges.totals(tx, scope)
    states = {"enabled": totals.enabled_jobs, "paused": totals.paused_jobs}
    yield _gauges("jobs", "Jobs.", "state", states)
    yield _gauge("queue_depth", "Attempts that no node has claimed.", totals.waiting)
    yield _gauge("queue_ready", "Those of them that wait for no retry time or turn.", totals.ready)
    behind = (tx.now - (totals.earliest_due_at or tx.now)).total_seconds()
    yield _gauge("planning_lag_seconds", "The age of the oldest unplanned time.", max(behind, 0))
    calls, first_due_at = gauges.calls(tx, scope)
    yield _gauge("calls_waiting", "Calls that have not become runs.", calls)
    behind = (tx.now - (first_due_at or tx.now)).total_seconds()
    yield _gauge("call_lag_seconds", "How long the first of them has been due.", max(behind, 0))

    limited = pools.visible(tx, scope)
    for field, text in (("limit", "Its limit."), ("running", "Its places in use.")):
        values = {name: getattr(pool, field) for name, pool in limited.items()}
        yield _gauges(f"pool_{field}", text, "pool", values)

    listed = channels.listed(tx, scope)
    pending = {channel.full_name: 0 for channel in listed} | gauges.pending_alerts(tx, scope)
    yield _gauges("alerts_pending", "Alerts that wait to be sent.", "channel", pending)
    working = {channel.full_name for channel in listed if channel.error is None}
    failing = {name: name not in working for name in pending}
    yield _gauges("channel_failing", "Whether the last try to send failed.", "channel", failing)

    shown = gauges.of_jobs(tx, scope, limit=most_jobs + 1)
    yield _gauge("job_series_capped", "Whether jobs were left out.", len(shown) > most_jobs)
    del shown[most_jobs:]
    failures = {job.name: job.failures for job in shown}
    yield _gauges("job_failures", "Failed runs since the last success.", "job_name", failures)
    yield _gauges(
        "job_last_success_timestamp_seconds",
        "When the last successful run ended; 0 if there has been none.",
        "job_name",
        {job.name: job.last_success_at.timestamp() if job.last_success_at else 0 for job in shown},
    )


def _reported(tx: Transaction, scope: Scope, most: int) -> Iterator[Metric]:
    numbers = gauges.latest_numbers(tx, scope, limit=most + 1)
    yield _gauge("job_values_capped", "Whether values were left out.", len(numbers) > most)
    family = GaugeMetricFamily(
        "jobclock_job_value", "A number that the job last reported.", labels=["job_name", "name"]
    )
    for job, name, number in numbers[:most]:
        family.add_metric([job, name], number)
    yield family


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"jobclock_{name}", text, value)


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"jobclock_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family
