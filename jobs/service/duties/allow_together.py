"""Decides which runs of tasks that start together may gather slots."""

from datetime import timedelta

from jobs.service.loop import IDLE_POLLS
from jobs.store.db.database import Database
from jobs.store.queue import together as gangs


class Admitter:
    def __init__(self, database: Database, *, poll: timedelta) -> None:
        self._database = database
        self._poll = poll.total_seconds()

    def step(self) -> float:
        with self._database.read() as tx:
            waiting = gangs.any_waiting(tx)
        if not waiting:
            return self._poll * IDLE_POLLS
        with self._database.write() as tx:
            gangs.admit(tx)
        return self._poll
