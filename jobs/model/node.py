"""Nodes run attempts; pools limit how many run at once across them."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from jobs.model.base import Output
from jobs.model.fields import Timestamp


class NodeState(StrEnum):
    LIVE = "live"
    DRAINING = "draining"
    STOPPED = "stopped"
    LOST = "lost"


class Node(Output):
    id: str
    """An id that is new each time the service starts."""
    name: str = Field(examples=["worker-1"])
    host: str
    labels: list[str]
    slots: int
    busy: int = 0
    """The slots in use."""
    state: NodeState
    version: str
    started_at: Timestamp
    heartbeat_at: Timestamp
    features: list[str] = Field(default_factory=list)
    """The job features that the node can handle, beyond those of release 0.1.0."""
    script_types: list[str] | None = None
    """The script types that the node can run. A node of release 0.1.0 does not say, and has null.
    """
    zone_data: str | None = Field(None, examples=["2026c"])
    """The version of its time zone data."""

    @property
    def present(self) -> bool:
        return self.state in (NodeState.LIVE, NodeState.DRAINING)

    @property
    def known_as(self) -> set[str]:
        """Return every word by which a target can name this node."""
        return {word.lower() for word in (self.name, self.host, *self.labels)}

    def is_lost(self, silent_since: datetime) -> bool:
        """A silent node counts before a rescue has marked it, since there may be no rescuer."""
        return self.state is NodeState.LOST or (self.present and self.heartbeat_at < silent_since)

    def handles(self, features: Collection[str]) -> bool:
        return set(self.features).issuperset(features)

    def may_run(self, script_type: str) -> bool:
        """Return whether the node may have this type. One that does not list its types may."""
        return self.script_types is None or script_type in self.script_types

    def suits(self, labels: Collection[str], pinned_node: str | None = None) -> bool:
        """Return whether the node has slots and matches the target, whatever its state."""
        if not self.slots or pinned_node not in (None, self.name):
            return False
        return not labels or not self.known_as.isdisjoint(labels)

    def takes(self, labels: Collection[str], pinned_node: str | None = None) -> bool:
        """Return whether the node would claim an attempt with that target, given a free slot."""
        return self.state is NodeState.LIVE and self.suits(labels, pinned_node)


class Pool(Output):
    name: str = Field(examples=["crawler"])
    limit: int
    running: int
    queued: int
    version: str = ""
    """It changes with the limit. Send it back as `expected_version`."""
