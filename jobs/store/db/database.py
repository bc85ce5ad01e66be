"""The database: its transactions, its clock, and what it tells us when they commit."""

import copy
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, exc, func, select, text

from jobs.errors import UnavailableError
from jobs.log import log
from jobs.messages import message
from jobs.rules.events import CommitsLost, Event, NodeLost, RunEnded, Signal
from jobs.store.db.commit_marks import STORED_MARKS, CommitMarks, WatchedCommit
from jobs.store.db.engines import open_engine
from jobs.store.db.fair_lock import FairLock
from jobs.store.db.schema import nodes
from jobs.store.db.transaction import Transaction
from jobs.store.db.urls import parse_url, printed_url

Clock = Callable[[], datetime]
CHANNEL = "jobclock"

_OUR_OWN_MISTAKES = (exc.IntegrityError, exc.ProgrammingError, exc.DataError)
_READ_CLOCK = text("SELECT clock_timestamp()")
# Writers find their rows by key. A queue grows a thousandfold within a second, and a plan made
# from its statistics would scan the whole table for each small batch.
_PLANNER_FEATURES_OFF = (
    "enable_seqscan",
    "enable_bitmapscan",
    "enable_hashjoin",
    "enable_mergejoin",
    "jit",
)
# A node that freezes inside a transaction must not keep its row locks from the others.
_PREPARE = (
    "SELECT clock_timestamp(), set_config('idle_in_transaction_session_timeout', :patience, true)"
    + "".join(f", set_config('{name}', 'off', true)" for name in _PLANNER_FEATURES_OFF)
)
_PREPARE_WRITING = text(_PREPARE)
_PREPARE_WATCHED_WRITING = text(f"{_PREPARE}, {STORED_MARKS} AS marks")


class Database:
    def __init__(
        self, url: str, *, clock: Clock | None = None, patience: timedelta = timedelta(seconds=60)
    ) -> None:
        """`clock` replaces the database's own. `patience` is for a silent transaction."""
        self.url = parse_url(url)
        self.file = (
            Path(self.url.database or "") if self.url.get_backend_name() == "sqlite" else None
        )
        self._clock = clock
        self._patience = {"patience": str(patience // timedelta(milliseconds=1))}
        self._write_turn: AbstractContextManager[None] = FairLock() if self.file else nullcontext()
        self._subscribers: list[Callable[[Event], None]] = []
        self._hooks: list[Callable[[Transaction], None]] = []
        self.sender_id = secrets.token_hex(8)
        self._marks: CommitMarks | None = None
        self._skew = 0.0
        self._connect(connections=8)

    def __str__(self) -> str:
        """Where it is, with no password."""
        return str(self.file or printed_url(self.engine))

    def reserved(self) -> Self:
        """The same database over a connection that no other user of this one can take."""
        twin = copy.copy(self)
        twin._connect(connections=1)
        return twin

    def close(self) -> None:
        if self._kept_writer:
            self._kept_writer.close()
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A consistent view, which blocks no writer."""
        with self.outages_reported(), self._reader.connect() as connection:
            yield Transaction(connection, self._read_clock)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """A change that is on disk once the block has ended without an error."""
        with (
            self._write_turn,
            self.outages_reported(),
            self._marks.watching() if self._marks else nullcontext() as watched,
            self._begin_writing() as connection,
        ):
            tx = Transaction(connection, self._read_clock)
            self._prepare(tx, watched)
            yield tx
            if any(isinstance(event, RunEnded | NodeLost) for event in tx.events):
                for hook in self._hooks:
                    hook(tx)
            signals = {event for event in tx.events if isinstance(event, Signal)}
            notice = " ".join([self.sender_id, *signals]) if signals else ""
            if watched:
                watched.write_mark(tx, channel=CHANNEL, notice=notice)
            elif notice and tx.on_postgres:
                tx.execute(select(func.pg_notify(CHANNEL, notice)))
        self.publish([*signals, *(event for event in tx.events if not isinstance(event, Signal))])

    def watch_for_lost_commits(self) -> None:
        """For a service, once its tables exist. SQLite has no replica that could take over."""
        if not (self.file or self._marks):
            self._marks = CommitMarks(self.sender_id)

    @property
    def lost_commits(self) -> Sequence[CommitsLost]:
        """Each loss that has been noticed, which is as soon as a write begins."""
        return self._marks.losses if self._marks else ()

    def ping(self) -> None:
        with self.read() as tx:
            tx.execute(select(nodes.c.id).limit(1)).all()

    def checkpoint(self) -> None:
        """Empty SQLite's log now, or the commit that fills it would, while a job waits for it."""
        if self.file:
            with (
                self._write_turn,  # Up to SQLite 3.51.2, one beside a commit can damage the file.
                self.outages_reported(),
                closing(self.engine.raw_connection()) as connection,
            ):
                connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def before_commit(self, hook: Callable[[Transaction], None]) -> None:
        """Lets `hook` add to each transaction in which a run ended or a node was lost."""
        self._hooks.append(hook)

    def subscribe(self, subscriber: Callable[[Event], None]) -> None:
        self._subscribers.append(subscriber)

    def publish(self, events: list[Event]) -> None:
        for event in events:
            for subscriber in self._subscribers:
                try:
                    subscriber(event)
                except Exception as error:  # The writer must not think that its commit failed.
                    log.error("event.failed", error=error)

    def time_of(self, timestamp: float) -> datetime:
        """What the database's clock showed when this machine's showed `timestamp`."""
        return datetime.fromtimestamp(timestamp + self._skew, UTC)

    def _connect(self, *, connections: int) -> None:
        self.engine = open_engine(self.url, connections=connections)
        self._writer = self.engine.execution_options(writes=True)
        self._kept_writer: Connection | None = None
        self._reader = (
            self.engine
            if self.file
            else self.engine.execution_options(isolation_level="REPEATABLE READ")
        )

    @contextmanager
    def _begin_writing(self) -> Iterator[Connection]:
        if not self.file:
            with self._writer.begin() as connection:
                yield connection
            return
        # SQLite empties a connection's page cache whenever another one has written.
        connection, self._kept_writer = self._kept_writer or self._writer.connect(), None
        try:
            with connection.begin():
                yield connection
        except BaseException:
            connection.close()
            raise
        self._kept_writer = connection

    def _prepare(self, tx: Transaction, watched: WatchedCommit | None) -> None:
        if self.file:
            tx.now = self._read_clock(tx.connection)
            return
        before = time.time()
        statement = _PREPARE_WATCHED_WRITING if watched else _PREPARE_WRITING
        row = tx.execute(statement, {**self._patience, "writer": self.sender_id}).one()
        tx.now = self._note_reading(row[0].astimezone(UTC), before)
        if watched and (loss := watched.check(tx, row.marks)):
            self.publish([loss])

    def _read_clock(self, connection: Connection) -> datetime:
        before = time.time()
        now = datetime.now(UTC) if self.file else connection.execute(_READ_CLOCK).scalar_one()
        return self._note_reading(now.astimezone(UTC), before)

    def _note_reading(self, now: datetime, before: float) -> datetime:
        if self._clock:
            now = self._clock()
        # The reading was taken somewhere between `before` and here. Moving the estimate only as
        # far as that proves keeps it at zero between clocks that agree.
        least, most = now.timestamp() - time.time(), now.timestamp() - before
        self._skew = min(max(self._skew, least), most)
        return now

    @contextmanager
    def outages_reported(self) -> Iterator[None]:
        try:
            yield
        except _OUR_OWN_MISTAKES:
            raise
        except (exc.DBAPIError, exc.TimeoutError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise unavailable(cause) from error


def unavailable(cause: str) -> UnavailableError:
    return UnavailableError(
        message("database_unavailable", "The database cannot be used: {cause}", cause=cause)
    )
