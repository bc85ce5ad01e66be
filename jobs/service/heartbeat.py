"""This node's place in the cluster, and the heartbeat that keeps it."""

import secrets
import socket
from collections.abc import Callable
from datetime import datetime, timedelta

import jobs
from jobs.log import log
from jobs.messages import message
from jobs.model.node import Node, NodeState
from jobs.settings import Settings
from jobs.store import nodes
from jobs.store.database import Database

_LONGEST_INTERVAL_SECONDS = 5
# After an outage, another node may pause for 5 seconds before it tries the database again.
_TIME_TO_RECONNECT = timedelta(seconds=6)


class Heartbeat:
    def __init__(
        self, database: Database, settings: Settings, on_rejoin: Callable[[Node], None]
    ) -> None:
        self._database = database
        self._settings = settings
        self._on_rejoin = on_rejoin
        self.timeout = settings.node_timeout
        self.interval = min(self.timeout.total_seconds() / 6, _LONGEST_INTERVAL_SECONDS)
        self._own_state: NodeState | None = None
        self.node = self._join(NodeState.LIVE)
        self._steady = (self.node.heartbeat_at + self.timeout, self.node.heartbeat_at)

    @property
    def silence_cutoff(self) -> datetime | None:
        """Nodes last heard before this are dead, if we have been in touch long enough to tell."""
        sure_at, last_beat = self._steady
        return last_beat - self.timeout if sure_at <= last_beat else None

    def step(self) -> float:
        self._database.checkpoint()  # Here, since the next write pays for starting the log anew.
        with self._database.write() as tx:
            state = nodes.beat(tx, self.node.id)
            if state and self._own_state and state is not self._own_state:
                state = self._own_state
                nodes.set_state(tx, self.node.id, state)
        sure_at, last_beat = self._steady
        # After an outage, a freeze or a jump of the clock, the others only look silent.
        if not last_beat <= tx.now <= last_beat + self.timeout / 2:
            sure_at = tx.now + max(self.timeout, _TIME_TO_RECONNECT)
        self._steady = (sure_at, tx.now)
        if state is None:
            detail = message(
                "given_up",
                "The other nodes gave this one up as silent. It kills its attempts and rejoins.",
            )
            log.warning("node.rejoining", node=self.node.name, detail=detail)
            node = self._join(self._own_state or self.node.state)
            self._on_rejoin(node)  # Before anything can be claimed under the new id.
            self.node = node
        elif state is not self.node.state:
            self.node = self.node.model_copy(update={"state": state})
        return self.interval

    def set_state(self, state: NodeState) -> None:
        """For shutting down. Each beat restores it, after an outage or an admin's undrain."""
        self._own_state = state
        self.node = self.node.model_copy(update={"state": state})
        with self._database.write() as tx:
            nodes.set_state(tx, self.node.id, state)

    def _join(self, state: NodeState) -> Node:
        with self._database.write() as tx:
            node = Node(
                id=secrets.token_hex(8),
                name=self._settings.node,
                host=socket.gethostname(),
                labels=self._settings.labels,
                slots=self._settings.slots,
                state=state,
                version=jobs.__version__,
                started_at=tx.now,
                heartbeat_at=tx.now,
            )
            nodes.join(tx, node)
        return node
