"""The database as the service and the admin use it: the end of a run has consequences."""

from collections.abc import Iterator
from contextlib import contextmanager

from jobs.rules.events import ApprovalWanted, NodeLost, RunEnded
from jobs.store.alerts.raising import alert_on_approvals, alert_on_ended_runs, alert_on_lost_nodes
from jobs.store.db.database import Database
from jobs.store.db.transaction import Transaction
from jobs.store.queue.follow_ups import start_follow_ups


class Store(Database):
    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Make a change, and commit it together with the follow-ups and alerts that it causes.

        A result, a stop, a pause and the planner can all end a run. Doing the rest here, once and
        last, means that none of them can forget it or take its locks too early.
        """
        with super().write() as tx:
            yield tx
            if ended := tx.events_of(RunEnded):
                start_follow_ups(tx, ended)
                # A follow-up that was skipped has ended too, so the events are read again.
                alert_on_ended_runs(tx, tx.events_of(RunEnded))
            if wanted := tx.events_of(ApprovalWanted):
                alert_on_approvals(tx, wanted)
            if lost := tx.events_of(NodeLost):
                alert_on_lost_nodes(tx, lost)
