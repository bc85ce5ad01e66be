"""Ends the attempts of this node that someone, on any node, has asked to stop."""

from datetime import timedelta

from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.executor import Executor
from jobs.store.db.database import Database
from jobs.store.queue import stop as stops


class Stopper:
    def __init__(
        self, database: Database, heartbeat: Heartbeat, executor: Executor, *, poll: timedelta
    ) -> None:
        self._database, self._heartbeat, self._executor = database, heartbeat, executor
        self._poll = poll.total_seconds()

    def step(self) -> float:
        if self._executor.busy:
            with self._database.read() as tx:
                asked = stops.asked_of(tx, self._heartbeat.node.id)
            self._executor.stop(set(asked))
        return self._poll
