"""Stops the runs that have passed their `run_timeout`."""

from datetime import timedelta

from jobs.service.loop import IDLE_POLLS
from jobs.store.queue.run_timeouts import limited_runs, time_out
from jobs.store.store import Store

_BATCH = 100


class RunTimer:
    def __init__(self, store: Store, *, poll: timedelta) -> None:
        self._store = store
        self._poll = poll.total_seconds()

    def step(self) -> float:
        with self._store.read() as tx:
            left = {run: run.seconds_left(tx.now) for run in limited_runs(tx)}
        if overdue := [run for run, seconds in left.items() if seconds <= 0]:
            with self._store.write() as tx:
                time_out(tx, overdue[:_BATCH])
            return 0
        return min(self._poll, *left.values()) if left else self._poll * IDLE_POLLS
