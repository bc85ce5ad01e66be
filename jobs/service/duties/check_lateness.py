"""Alerts on what does not happen: a success that is overdue, a run that does not end."""

from datetime import timedelta

from jobs.store.alerts import raising as alerting
from jobs.store.db.database import Database


class Lookout:
    def __init__(self, database: Database, *, poll: timedelta) -> None:
        self._database = database
        self._poll = poll.total_seconds()

    def step(self) -> float:
        with self._database.read() as tx:
            late = alerting.find_lateness(tx)
        if late.overdue_jobs or late.slow_runs:
            with self._database.write() as tx:
                alerting.tell_lateness(tx, late)
        return self._poll
