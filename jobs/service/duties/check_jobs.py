"""Reads every stored job, a small batch at a time, and raises an alert for each that it cannot.

It also brings the search text of jobs up to date that an older release saved.
"""

from collections.abc import Callable

from jobs.store.alerts.raising import alert_on_unreadable_jobs
from jobs.store.catalog import search_text, unreadable
from jobs.store.store import Store

_PAUSE_SECONDS = 0.5  # Reading a batch takes up to 30 ms, in which due jobs share the processor.
_MOST_POSTPONEMENTS = 4  # A node that is always busy must check its jobs too.


class JobChecker:
    def __init__(self, store: Store, in_a_burst: Callable[[], bool] = lambda: False) -> None:
        self._store, self._in_a_burst = store, in_a_burst
        self._position = ""
        self._postponements = 0

    def step(self) -> float | None:
        if self._postponements < _MOST_POSTPONEMENTS and self._in_a_burst():
            self._postponements += 1
            return _PAUSE_SECONDS
        self._postponements = 0
        with self._store.read() as tx:
            changes, outdated, position = unreadable.look_at_next_jobs(tx, after=self._position)
        if changes:
            with self._store.write() as tx:
                alert_on_unreadable_jobs(tx, changes)
        if outdated:
            with self._store.write() as tx:
                search_text.refresh(tx, outdated)
        self._position = position or ""
        return _PAUSE_SECONDS if position else None
