"""Gives up on silent nodes, and on runs for which no node came."""

from jobs.log import log
from jobs.service.duties.heartbeat import Heartbeat
from jobs.store.db.database import Database
from jobs.store.queue import rescue


class Rescuer:
    def __init__(self, database: Database, heartbeat: Heartbeat) -> None:
        self._database = database
        self._heartbeat = heartbeat

    def step(self) -> float:
        cutoff = self._heartbeat.silence_cutoff
        with self._database.write() as tx:
            rescue.end_stalled_transactions(tx, patience=self._heartbeat.timeout)
            rescue.limit_lock_waits(tx, self._heartbeat.interval)
            lost = rescue.give_up_nodes(tx, silent_since=cutoff) if cutoff else []
            rescue.lose_orphaned_attempts(tx)
        for name in lost:
            log.error("node.lost", node=name)
        with self._database.write() as tx:
            rescue.limit_lock_waits(tx, self._heartbeat.interval)
            rescue.miss_unclaimable_attempts(tx)
        return self._heartbeat.interval
