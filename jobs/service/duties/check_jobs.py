"""Reads every stored job, a small batch at a time, and raises an alert for each that it cannot."""

from jobs.store.alerts import raising as alerting
from jobs.store.catalog import unreadable
from jobs.store.db.database import Database

_PAUSE_SECONDS = 0.5  # Reading a batch takes about 10 ms, in which due jobs share the processor.


class JobChecker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._position = ""

    def step(self) -> float | None:
        with self._database.read() as tx:
            changes, position = unreadable.look_at_next_jobs(tx, after=self._position)
        if changes:
            with self._database.write() as tx:
                alerting.tell_unreadable(tx, changes)
        self._position = position or ""
        return _PAUSE_SECONDS if position else None
