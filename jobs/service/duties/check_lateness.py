"""Alerts on what does not happen: a success that is overdue, a run that does not end."""

from datetime import timedelta

from jobs.store.alerts.raising import alert_on_lateness, find_lateness
from jobs.store.store import Store


class LatenessChecker:
    def __init__(self, store: Store, *, poll: timedelta) -> None:
        self._store = store
        self._poll = poll.total_seconds()

    def step(self) -> float:
        with self._store.read() as tx:
            late = find_lateness(tx)
        if late.overdue_jobs or late.slow_runs:
            with self._store.write() as tx:
                alert_on_lateness(tx, late)
        return self._poll
