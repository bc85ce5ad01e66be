"""The one node that SQLite serves, and the faults that only it can meet."""

import signal
import sqlite3
import time
from contextlib import closing

from tests.faults.cluster import NODE_TIMEOUT, Cluster
from tests.faults.workload import NODES
from tests.support.waiting import wait_for


class SqliteCluster(Cluster):
    FAULTS = Cluster.FAULTS | {"freeze": 1, "lock_database": 1}
    WITNESS = (
        """CREATE TRIGGER witness AFTER UPDATE ON attempts WHEN OLD.finished_at IS NOT NULL BEGIN
        INSERT INTO rewrites VALUES (OLD.run_id, OLD.task, OLD.number, OLD.status, NEW.status);
        END""",
    )
    names = NODES[:1]
    _forked = True

    @property
    def url(self):
        return f"sqlite:///{self._folder}/faults.db"

    def freeze(self, name):
        """No other node can give it up, so it must go on as it was."""
        self._signal(name, signal.SIGSTOP)
        time.sleep(NODE_TIMEOUT + 0.5)
        self._signal(name, signal.SIGCONT)

    def lock_database(self, name):
        """Another program holds the file until the service has said that it is waiting."""
        node = self._nodes[name]
        told = len(node.events("duty.waiting"))
        with closing(sqlite3.connect(self._folder / "faults.db", timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            wait_for(lambda: node.events("duty.waiting")[told:])

    def _serve(self, name):
        return self._served(self.url, node=name, labels=",".join(NODES), slots=72)
