"""This node's place in the cluster, and the heartbeat that keeps it."""

import secrets
import socket
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import jobs
from jobs.log import log
from jobs.messages import message
from jobs.model.node import Node, NodeState
from jobs.rules import features
from jobs.rules.events import CommitsLost
from jobs.schedule.zone_data import zone_data_version
from jobs.scripts.registry import ScriptTypes
from jobs.settings import Settings
from jobs.store.catalog import nodes
from jobs.store.db.transaction import Transaction
from jobs.store.queue import lost_commits
from jobs.store.store import Store

_LONGEST_INTERVAL_SECONDS = 5
# After an outage, another node may pause for 5 seconds before it tries the database again.
_TIME_TO_RECONNECT = timedelta(seconds=6)


class Heartbeat:
    def __init__(self, store: Store, settings: Settings, on_rejoin: Callable[[Node], None]) -> None:
        self._store = store
        self._settings = settings
        self._on_rejoin = on_rejoin
        self.timeout = settings.node_timeout
        self.interval = min(self.timeout.total_seconds() / 6, _LONGEST_INTERVAL_SECONDS)
        self._own_state: NodeState | None = None
        self._script_types = ScriptTypes(settings.interpreters).runnable_names()
        self._losses_handled = 0
        with store.write() as tx:
            self.node = self._join(tx, NodeState.LIVE)
        self._steady = (self.node.heartbeat_at + self.timeout, self.node.heartbeat_at)

    @property
    def silence_cutoff(self) -> datetime | None:
        """Nodes last heard before this are dead, if we have been in touch long enough to tell."""
        sure_at, last_beat = self._steady
        return last_beat - self.timeout if sure_at <= last_beat else None

    def may_claim_as(self, node: Node) -> bool:
        """Ask this inside a write. A database that has lost commits gives out old ids again."""
        return self._losses_handled == len(self._store.lost_commits) and node.id == self.node.id

    def step(self) -> float:
        sure_at, last_beat = self._steady
        self._store.checkpoint()  # The write after a checkpoint is slow, so it should be ours.
        with self._store.write() as tx:
            state = nodes.beat(tx, self.node.id)
            if state and self._own_state and state is not self._own_state:
                state = self._own_state
                nodes.set_state(tx, self.node.id, state)
            was_away = not last_beat <= tx.now <= last_beat + self.timeout / 2
            if was_away and self._settings.web:
                nodes.start_listening(tx, self.node.id)
        # After an outage, a freeze or a jump of the clock, the others only look silent.
        if was_away:
            sure_at = tx.now + max(self.timeout, _TIME_TO_RECONNECT)
        self._steady = (sure_at, tx.now)
        if losses := self._store.lost_commits[self._losses_handled :]:
            self._rejoin(losses)
        elif state is None:
            detail = message(
                "given_up",
                "The other nodes gave this one up as silent. It kills its attempts and rejoins.",
            )
            log.warning("node.rejoining", node=self.node.name, detail=detail)
            self._rejoin()
        elif state is not self.node.state:
            self.node = self.node.model_copy(update={"state": state})
        return self.interval

    def set_state(self, state: NodeState) -> None:
        """Set the state for a shutdown. Each beat sets it again, should anything have undone it."""
        self._own_state = state
        self.node = self.node.model_copy(update={"state": state})
        with self._store.write() as tx:
            nodes.set_state(tx, self.node.id, state)

    def _rejoin(self, losses: Sequence[CommitsLost] = ()) -> None:
        with self._store.write() as tx:
            sources = nodes.served_sources(tx, self.node.id)
            for loss in losses:
                lost_commits.tell(tx, self.node, loss)
            if losses:
                lost_commits.leave(tx, self.node)
            node = self._join(tx, self._own_state or self.node.state)
            nodes.set_served_sources(tx, node.id, sources)
        self._on_rejoin(node)  # This must come before anything is claimed under the new id.
        self.node = node
        self._losses_handled += len(losses)

    def _join(self, tx: Transaction, state: NodeState) -> Node:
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
            features=sorted(features.of_this_release()),
            script_types=self._script_types,
            zone_data=zone_data_version(),
        )
        nodes.join(tx, node)
        if self._settings.web:
            nodes.start_listening(tx, node.id)
        return node
