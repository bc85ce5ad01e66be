"""Reads every stored job, a small batch at a time, and raises an alert for each that it cannot.

It also brings the search text of jobs up to date that an older release saved.
"""

from jobs.store.alerts.raising import alert_on_unreadable_jobs
from jobs.store.catalog import search_text, unreadable
from jobs.store.store import Store

_PAUSE_SECONDS = 0.5  # Reading a batch takes about 10 ms, in which due jobs share the processor.


class JobChecker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._position = ""

    def step(self) -> float | None:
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
