"""The two PostgreSQL hosts that every node's URL names, and a wire from each node to each."""

from contextlib import closing

from tests.faults.wire import Wire
from tests.faults.workload import NODES
from tests.support.postgres import PostgresServer


class Servers:
    def __init__(self, stack):
        self._stack = stack
        self._wires = {
            name: [stack.enter_context(closing(Wire())) for _ in range(2)] for name in NODES
        }
        self._servers = [None, None]
        self._primary_place = 0
        self._put(0, PostgresServer())
        self._database = self.primary.new_database().rpartition("/")[2]

    @property
    def primary(self):
        return self._servers[self._primary_place]

    @property
    def url(self):
        """It leads straight to the primary, so no fault of a wire strikes it."""
        return f"postgresql://jobclock@127.0.0.1:{self.primary.port}/{self._database}"

    def connect(self):
        return self.primary.connect(self._database)

    def url_for(self, node):
        hosts = "&".join(f"host=127.0.0.1:{wire.port}" for wire in self._wires[node])
        options = "target_session_attrs=read-write&sslmode=disable"
        return f"postgresql://jobclock@/{self._database}?{hosts}&{options}"

    def wire_of(self, node):
        """The one to the primary."""
        return self._wires[node][self._primary_place]

    def new_replica(self):
        """It takes the place of the former primary."""
        return self._put(1 - self._primary_place, PostgresServer(replica_of=self.primary))

    def note_promotion(self):
        self._primary_place = 1 - self._primary_place

    def _put(self, place, server):
        if former := self._servers[place]:
            former.close()
        self._servers[place] = self._stack.enter_context(server)
        for wires in self._wires.values():
            wires[place].server_port = server.port
        return server
