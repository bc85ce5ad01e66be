"""This node's place in the cluster, and the heartbeat that keeps it."""

import secrets
import socket
from collections.abc import Callable
from datetime import datetime

import jobs
from jobs.log import log
from jobs.messages import message
from jobs.model.node import Node, NodeState
from jobs.settings import Settings
from jobs.store import nodes
from jobs.store.database import Database

_LONGEST_INTERVAL_SECONDS = 5


class Heartbeat:
    def __init__(
        self, database: Database, settings: Settings, on_rejoin: Callable[[Node], None]
    ) -> None:
        self._database = database
        self._settings = settings
        self._on_rejoin = on_rejoin
        self.interval = min(settings.node_timeout.total_seconds() / 6, _LONGEST_INTERVAL_SECONDS)
        self.node = self._join(NodeState.LIVE)
        self._steady = (self.node.heartbeat_at, self.node.heartbeat_at)

    @property
    def silence_cutoff(self) -> datetime | None:
        """Nodes last heard before this are dead, if we have been in touch long enough to tell."""
        since, last_beat = self._steady
        cutoff = last_beat - self._settings.node_timeout
        return cutoff if since <= cutoff else None

    def step(self) -> float:
        with self._database.write() as tx:
            state = nodes.beat(tx, self.node.id)
        since, last_beat = self._steady
        # After an outage, a freeze or a jump of the clock, the others only look silent.
        steady = last_beat <= tx.now <= last_beat + self._settings.node_timeout / 2
        self._steady = (since if steady else tx.now, tx.now)
        if state is None:
            detail = message(
                "given_up",
                "The other nodes gave this one up as silent. It kills its attempts and rejoins.",
            )
            log.warning("node.rejoining", node=self.node.name, detail=detail)
            self.node = self._join(self.node.state)
            self._on_rejoin(self.node)
        elif state is not self.node.state:
            self.node = self.node.model_copy(update={"state": state})
        return self.interval

    def set_state(self, state: NodeState) -> None:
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
