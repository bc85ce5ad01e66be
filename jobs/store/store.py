"""What follows from the runs that a transaction has ended, by whichever path it ended them."""

from weakref import WeakSet

from jobs.rules.events import NodeLost, RunEnded
from jobs.store.alerts import raising as alerting
from jobs.store.db.database import Database
from jobs.store.db.transaction import Transaction
from jobs.store.queue import follow_ups

_attended: WeakSet[Database] = WeakSet()


def attend(database: Database) -> None:
    """For whatever can end a run. Asking twice does not make things follow twice."""
    if database not in _attended:
        _attended.add(database)
        database.before_commit(_before_commit)


def _before_commit(tx: Transaction) -> None:
    follow_ups.start(tx, _ended(tx))
    alerting.runs_ended(tx, _ended(tx))  # Now with the follow-ups that were skipped.
    alerting.nodes_lost(tx, [event.name for event in tx.events if isinstance(event, NodeLost)])


def _ended(tx: Transaction) -> list[RunEnded]:
    return [event for event in tx.events if isinstance(event, RunEnded)]
