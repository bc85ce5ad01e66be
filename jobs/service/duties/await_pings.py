"""Ends the runs of external jobs whose ping has not come in time."""

from jobs.service.loop import IDLE_POLLS
from jobs.settings import Settings
from jobs.store.queue import pings
from jobs.store.store import Store


class PingWaiter:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._node_timeout = store, settings.node_timeout
        self._idle_seconds = settings.poll_interval.total_seconds() * IDLE_POLLS

    def step(self) -> float:
        with self._store.read() as tx:
            deadline, now = pings.next_deadline(tx), tx.now
        if deadline is None:
            return self._idle_seconds
        if deadline > now:
            return min((deadline - now).total_seconds(), self._idle_seconds)
        with self._store.write() as tx:
            pings.end_overdue(tx, self._node_timeout)
        return 0
