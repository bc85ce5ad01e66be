"""Refuses the changes that a running node of an older release could not handle."""

from collections.abc import Iterable, Sequence

import jobs
from jobs.errors import ConflictError
from jobs.messages import message
from jobs.model.calendars import NEW_ENTRIES, Blackouts
from jobs.model.node import Node
from jobs.rules import features
from jobs.rules.stored_job import StoredJob
from jobs.settings import Settings
from jobs.store.catalog import nodes
from jobs.store.db.transaction import Transaction


def refuse_if_too_new(tx: Transaction, settings: Settings, saved: Sequence[StoredJob]) -> None:
    """Any node may have to plan a job or record its result, whatever the job's target."""
    ours = features.of_this_release()
    if older := [node for node in _running(tx, settings) if not node.handles(ours)]:
        used = set().union(*(features.used_by(job.definition) for job in saved))
        for node in older:
            if lacking := used.difference(node.features):
                raise _older_node(node.name, node.version, lacking)


def refuse_if_we_are_older(
    tx: Transaction, settings: Settings, overwritten: Iterable[StoredJob]
) -> None:
    """Saving a job of a later release from here would drop fields that other nodes are using."""
    for job in overwritten:
        needed = job.unreadable.features if job.unreadable else None
        if needed and any(node.handles(needed) for node in _running(tx, settings)):
            raise _older_node(settings.node, jobs.__version__, needed)


def refuse_beside_first_release(tx: Transaction, settings: Settings, feature: str) -> None:
    """A node of release 0.1.0, which names no features, knows neither state nor calls."""
    for node in _running(tx, settings):
        if not node.features:
            raise _older_node(node.name, node.version, [feature])


def refuse_new_calendar_entries(
    tx: Transaction, settings: Settings, saved: Iterable[Blackouts]
) -> None:
    if used := [name for each in saved for name in NEW_ENTRIES if getattr(each, name)]:
        refuse_beside_first_release(tx, settings, used[0])


def _running(tx: Transaction, settings: Settings) -> list[Node]:
    # A killed node looks live until it is given up, and must not keep its successor from starting.
    if not tx.on_postgres:
        return []
    silent_since = tx.now - settings.node_timeout
    return [each for each in nodes.current(tx) if each.present and each.heartbeat_at > silent_since]


def _older_node(node: str, version: str, lacking: Iterable[str]) -> ConflictError:
    return ConflictError(
        message(
            "older_node",
            "The node {node} runs jobclock {version}, which cannot handle “{feature}”. "
            "Upgrade or stop that node first.",
            node=node,
            version=version,
            feature=min(lacking),
        )
    )
