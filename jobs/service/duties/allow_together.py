"""Decides which runs of tasks that start together may reserve slots."""

from datetime import timedelta

from jobs.service.loop import IDLE_POLLS
from jobs.store.queue import together
from jobs.store.store import Store


class TogetherAllower:
    def __init__(self, store: Store, *, poll: timedelta) -> None:
        self._store = store
        self._poll = poll.total_seconds()

    def step(self) -> float:
        with self._store.read() as tx:
            waiting = together.any_waiting(tx)
        if not waiting:
            return self._poll * IDLE_POLLS
        with self._store.write() as tx:
            together.allow_reserving(tx)
        return self._poll
