"""Three nodes on PostgreSQL, and the faults that only they can meet."""

import signal
import time
from contextlib import suppress
from datetime import UTC, datetime

from jobs.store.db.schema import attempt_is_active, attempts, nodes
from tests.faults.checks import Span
from tests.faults.cluster import NODE_TIMEOUT, Cluster
from tests.faults.servers import Servers
from tests.faults.workload import NODES
from tests.support.waiting import wait_for

_TRAP_SECONDS = 120
_ROUND_TRIP_SECONDS = 0.02


class PostgresCluster(Cluster):
    FAULTS = Cluster.FAULTS | {
        "freeze": 1,
        "freeze_in_transaction": 1,
        "restart_database": 1,
        "cut_connections": 6,
        "lose_confirmation": 7,
        "switch_over": 0.5,
        "promote_replica_that_is_behind": 0.5,
        "slow_down_links": 0.5,
    }
    WITNESS = (
        """CREATE FUNCTION note_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO rewrites VALUES (OLD.run_id, OLD.task, OLD.number, OLD.status, NEW.status);
        RETURN NULL; END $$""",
        """CREATE TRIGGER witness AFTER UPDATE ON attempts FOR EACH ROW
        WHEN (OLD.finished_at IS NOT NULL AND OLD IS DISTINCT FROM NEW)
        EXECUTE FUNCTION note_rewrite()""",
    )
    names = NODES

    def __init__(self, folder, stack):
        self.servers = Servers(stack)
        super().__init__(folder, stack)

    @property
    def url(self):
        return self.servers.url

    def freeze(self, name):
        self._signal(name, signal.SIGSTOP)
        self._thaw_once_given_up(name)

    def freeze_in_transaction(self, name):
        sprung = self.servers.wire_of(name).on_next_update(
            lambda: self._signal(name, signal.SIGSTOP)
        )
        assert sprung.wait(_TRAP_SECONDS)
        self._thaw_once_given_up(name)

    def restart_database(self, _):
        self.wait_until_ready()  # A service that finds no database as it starts says so and exits.
        self.servers.primary.stop()
        time.sleep(NODE_TIMEOUT + 0.5)
        self.servers.primary.start()

    def cut_connections(self, name):
        self.servers.wire_of(name).cut()

    def lose_confirmation(self, name):
        assert self.servers.wire_of(name).lose_next_confirmation().wait(_TRAP_SECONDS)

    def switch_over(self, _):
        self.wait_until_ready()
        self.servers.primary.switch_over_to(self.servers.new_replica())
        self.servers.note_promotion()
        self._wait_for_work_on_every_node()

    def promote_replica_that_is_behind(self, _):
        self.wait_until_ready()
        replica, began = self.servers.new_replica(), datetime.now(UTC)
        replica.stop_following()
        self._wait_for_work_on_every_node(after_seconds=2)
        told = {node: len(node.events("database.commits_lost")) for node in self._nodes.values()}
        self.servers.primary.stop()
        self.losses.append(Span(began, datetime.now(UTC)))
        replica.promote()
        self.servers.note_promotion()
        # A node that the next fault killed too soon could never report its span.
        with suppress(AssertionError):  # The checks name what follows from a missing report.
            wait_for(
                lambda: all(node.events("database.commits_lost")[told[node] :] for node in told)
            )
        self._wait_for_work_on_every_node()

    def slow_down_links(self, _):
        self.wait_until_ready()
        for name in NODES:
            self.servers.wire_of(name).delay = _ROUND_TRIP_SECONDS / 2
        self._wait_for_work_on_every_node(after_seconds=2)
        for name in NODES:
            self.servers.wire_of(name).delay = 0

    def _serve(self, name):
        return self._served(self.servers.url_for(name), node=name, slots=24)

    def _thaw_once_given_up(self, name):
        present = (nodes.c.name == name) & (nodes.c.state == "live")
        for condition in (present, (attempts.c.node == name) & attempt_is_active):
            self.wait_for_rows(condition, wanted=False)
        self._signal(name, signal.SIGCONT)
        self.wait_for_rows(present)
