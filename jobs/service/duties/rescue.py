"""Gives up on silent nodes, and on runs for which no node came."""

from jobs.log import log
from jobs.service.duties.heartbeat import Heartbeat
from jobs.store.queue import rescue
from jobs.store.store import Store


class Rescuer:
    def __init__(self, store: Store, heartbeat: Heartbeat) -> None:
        self._store = store
        self._heartbeat = heartbeat

    def step(self) -> float:
        cutoff = self._heartbeat.silence_cutoff
        with self._store.write() as tx:
            rescue.end_stalled_transactions(tx, idle_limit=self._heartbeat.timeout)
            rescue.limit_lock_waits(tx, self._heartbeat.interval)
            lost = rescue.give_up_nodes(tx, silent_since=cutoff) if cutoff else []
            rescue.lose_orphaned_attempts(tx, with_ended_leases=cutoff is not None)
        for name in lost:
            log.error("node.lost", node=name)
        # This search reads the whole queue, and on SQLite due runs would wait behind a writer.
        with self._store.read() as tx:
            lacks_a_node = bool(rescue.targets_without_a_node(tx))
        if lacks_a_node:
            with self._store.write() as tx:
                rescue.limit_lock_waits(tx, self._heartbeat.interval)
                rescue.miss_unclaimable_attempts(tx)
        return self._heartbeat.interval
