"""The cluster under test, and the faults that strike it."""

import signal
import time
from contextlib import closing

from tests.faults.wire import Wire
from tests.faults.workload import NODES
from tests.support.postgres import PostgresServer
from tests.support.processes import children_of
from tests.support.served import Served
from tests.support.waiting import wait_for

NODE_TIMEOUT = 3
_TRAP_SECONDS = 40


class Cluster:
    def __init__(self, folder, stack):
        self._folder = folder
        self.postgres = stack.enter_context(PostgresServer())
        self.url = self.postgres.new_database()
        self._wires = {
            name: stack.enter_context(closing(Wire(self.postgres.port))) for name in NODES
        }
        self._nodes = {}
        self._services = []
        self.supervisors = set()
        stack.callback(self._kill_all)

    def connect(self):
        return self.postgres.connect(self.url.rpartition("/")[2])

    def start(self):
        for name in NODES:
            self._start(name)
        self.wait_until_ready()

    def stop(self):
        self.wait_until_ready()
        for node in self._nodes.values():
            self.supervisors |= children_of(node.process.pid).keys()
            node.process.terminate()
        assert [node.process.wait() for node in self._nodes.values()] == [0] * len(NODES)

    def wait_until_ready(self, names=NODES):
        for name in names:
            if not self._nodes[name].api:
                self._nodes[name].wait_until_ready()

    def events(self, name):
        return [event for service in self._services for event in service.events(name)]

    def kill(self, name):
        self.supervisors |= children_of(self._nodes[name].process.pid).keys()
        self._nodes[name].kill()
        self._start(name)

    def freeze(self, name):
        self._signal(name, signal.SIGSTOP)
        self._thaw_once_given_up(name)

    def freeze_in_transaction(self, name):
        sprung = self._wires[name].on_next_update(lambda: self._signal(name, signal.SIGSTOP))
        assert sprung.wait(_TRAP_SECONDS)
        self._thaw_once_given_up(name)

    def restart_database(self, _):
        self.wait_until_ready()  # A service that finds no database as it starts says so and exits.
        self.postgres.stop()
        time.sleep(NODE_TIMEOUT + 0.5)
        self.postgres.start()

    def cut_connections(self, name):
        self._wires[name].cut()

    def lose_confirmation(self, name):
        assert self._wires[name].lose_next_confirmation().wait(_TRAP_SECONDS)

    def _start(self, name):
        url = self.url.replace(f":{self.postgres.port}/", f":{self._wires[name].port}/")
        self._nodes[name] = Served(
            self._folder,
            f"{url}?sslmode=disable",
            node=name,
            web=False,
            slots=24,
            address="127.0.0.1",
            node_timeout=NODE_TIMEOUT,
        )
        self._services.append(self._nodes[name])

    def _signal(self, name, number):
        self._nodes[name].process.send_signal(number)

    def _thaw_once_given_up(self, name):
        present = "SELECT FROM nodes WHERE name = %s AND state = 'live'"
        orphans = "SELECT FROM attempts WHERE node = %s AND finished_at IS NULL"
        with self.connect() as db:
            for query in (present, orphans):
                wait_for(lambda query=query: not db.execute(query, [name]).rowcount)
            self._signal(name, signal.SIGCONT)
            wait_for(lambda: db.execute(present, [name]).rowcount)

    def _kill_all(self):
        for node in self._nodes.values():
            node.kill()


FAULTS = {
    Cluster.kill: 3,
    Cluster.freeze: 1,
    Cluster.freeze_in_transaction: 1,
    Cluster.restart_database: 1,
    Cluster.cut_connections: 6,
    Cluster.lose_confirmation: 7,
}
"""With how often each comes in a long run."""
