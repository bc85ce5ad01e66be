"""Ends the attempts of this node that someone, on any node, has asked to stop."""

from datetime import timedelta

from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.executor import Executor
from jobs.store.queue.stop import attempts_to_stop
from jobs.store.store import Store


class Stopper:
    def __init__(
        self, store: Store, heartbeat: Heartbeat, executor: Executor, *, poll: timedelta
    ) -> None:
        self._store, self._heartbeat, self._executor = store, heartbeat, executor
        self._poll = poll.total_seconds()

    def step(self) -> float:
        if self._executor.running or self._executor.kept:
            with self._store.read() as tx:
                asked = attempts_to_stop(tx, self._heartbeat.node.id)
            self._executor.stop(set(asked))
        return self._poll
