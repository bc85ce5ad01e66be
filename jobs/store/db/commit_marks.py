"""Notices that PostgreSQL no longer has a commit that it had confirmed.

That happens when a replica that was behind is promoted, or an older backup takes the primary's
place. Such a database hands out the ids of the lost runs again, so a node must not go on under
its old claim. Each transaction that changes anything therefore writes a numbered mark, and each
later one begins by checking that the marks are still there.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from typing import NamedTuple

from sqlalchemy import delete, func, select, text

from jobs.rules.events import CommitsLost
from jobs.store.db.schema import commit_marks, runs
from jobs.store.db.transaction import Transaction

# A standby may be behind without having lost anything, so it gives NULL.
STORED_MARKS = """
    CASE current_setting('transaction_read_only') WHEN 'off' THEN
        (SELECT coalesce(json_object_agg(place, number), '{}') FROM commit_marks
         WHERE writer = :writer)
    END
"""
# It also sends the transaction's signals, which would otherwise cost a round trip of their own.
_MARK = text(
    """
    WITH marked AS (
        INSERT INTO commit_marks (writer, place, number, written_at)
        SELECT :writer, :place, :number, :now WHERE txid_current_if_assigned() IS NOT NULL
        ON CONFLICT (writer, place)
        DO UPDATE SET number = excluded.number, written_at = excluded.written_at
        RETURNING 1
    )
    SELECT EXISTS (SELECT FROM marked),
        CASE WHEN :notice <> '' THEN pg_notify(:topic, :notice) END
    """
)


class Mark(NamedTuple):
    place: int
    """Transactions that commit side by side take different rows, so none waits for another."""
    number: int
    written_at: datetime


class CommitMarks:
    """Keeps the marks that one process has had confirmed."""

    def __init__(self, writer: str, on_loss: Callable[[CommitsLost], None]) -> None:
        self.writer = writer
        self.losses: list[CommitsLost] = []
        self._on_loss = on_loss
        self._lock = threading.Lock()
        self._confirmed: frozenset[Mark] = frozenset()
        self._numbers, self._new_places = count(1), count()
        self._free_places: set[int] = set()
        self._first_write_at: datetime | None = None

    @contextmanager
    def watching(self) -> Iterator["WatchedCommit"]:
        """Enclose one transaction, from before its BEGIN until after its COMMIT."""
        commit = WatchedCommit(self, self._confirmed)
        yield commit  # After an error its place stays taken, since the row may still be locked.
        with self._lock:
            if commit.place is not None:
                self._free_places.add(commit.place)
            if commit.mark:
                # A database that has this commit has the earlier ones too.
                self._confirmed = self._confirmed - commit.earlier | {commit.mark}

    def take_place(self, now: datetime, checked: frozenset[Mark]) -> Mark:
        """To overwrite a mark that this transaction has not checked could hide its loss."""
        with self._lock:
            self._first_write_at = self._first_write_at or now
            usable = self._free_places - {mark.place for mark in self._confirmed - checked}
            place = min(usable) if usable else next(self._new_places)
            self._free_places.discard(place)
            return Mark(place, next(self._numbers), now)

    def note_missing(self, tx: Transaction, missing: set[Mark]) -> None:
        loss = CommitsLost(
            since=self._last_kept_write(tx),
            until=tx.now,
            last_lost_at=max(mark.written_at for mark in missing),
        )
        with self._lock:
            if self._confirmed.isdisjoint(missing):
                return  # Another thread has noticed the same loss first.
            self._confirmed -= missing
            self.losses.append(loss)
        self._on_loss(loss)

    def _last_kept_write(self, tx: Transaction) -> datetime:
        began = self._first_write_at or tx.now
        own = select(func.max(commit_marks.c.written_at)).filter_by(writer=self.writer)
        # A backup from before this process started has none of its marks.
        last_run = select(func.max(runs.c.started_at)).where(runs.c.started_at < began)
        return tx.execute(own).scalar() or tx.execute(last_run).scalar() or began


class WatchedCommit:
    def __init__(self, marks: CommitMarks, earlier: frozenset[Mark]) -> None:
        self.earlier = earlier
        self.place: int | None = None
        self.mark: Mark | None = None
        self._marks = marks

    def check(self, tx: Transaction, stored: Mapping[str, int]) -> None:
        """`stored` is what STORED_MARKS gave as the transaction began."""
        missing = {mark for mark in self.earlier if stored.get(str(mark.place), 0) < mark.number}
        if missing:
            self._marks.note_missing(tx, missing)

    def write_mark(self, tx: Transaction, *, topic: str, notice: str) -> None:
        mark = self._marks.take_place(tx.now, self.earlier)
        self.place = mark.place
        values = {"writer": self._marks.writer, "place": mark.place, "number": mark.number}
        if tx.execute(_MARK, {**values, "now": tx.now, "topic": topic, "notice": notice}).scalar():
            self.mark = mark


def remove_old(tx: Transaction, *, cutoff: datetime) -> None:
    tx.execute(delete(commit_marks).where(commit_marks.c.written_at < cutoff))
