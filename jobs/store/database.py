"""The database: its transactions, its clock, and what it tells us when they commit."""

import copy
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, exc, func, select, text

from jobs.errors import UnavailableError
from jobs.messages import message
from jobs.model.events import Event, NodeLost, RunEnded, Signal
from jobs.store.engines import open_engine
from jobs.store.fair_lock import FairLock
from jobs.store.schema import nodes
from jobs.store.transaction import Transaction
from jobs.store.urls import parse_url, printed_url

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
_BEGIN_WRITING = text(
    "SELECT clock_timestamp(), set_config('idle_in_transaction_session_timeout', :patience, true)"
    + "".join(f", set_config('{name}', 'off', true)" for name in _PLANNER_FEATURES_OFF)
)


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
            yield Transaction(connection, self._time)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """A change that is on disk once the block has ended without an error."""
        with self._write_turn, self.outages_reported(), self._begin_writing() as connection:
            tx = Transaction(connection, self._time)
            tx.now = self._time(connection, writing=True)
            yield tx
            if any(isinstance(event, RunEnded | NodeLost) for event in tx.events):
                for hook in self._hooks:
                    hook(tx)
            signals = {event for event in tx.events if isinstance(event, Signal)}
            if signals and tx.on_postgres:
                tx.execute(select(func.pg_notify(CHANNEL, " ".join([self.sender_id, *signals]))))
        self.publish([*signals, *(event for event in tx.events if not isinstance(event, Signal))])

    def ping(self) -> None:
        with self.read() as tx:
            tx.execute(select(nodes.c.id).limit(1)).all()

    def checkpoint(self) -> None:
        """Empty SQLite's log now, or the commit that fills it would, while a job waits for it."""
        if self.file:
            with self.outages_reported(), closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def before_commit(self, hook: Callable[[Transaction], None]) -> None:
        """Lets `hook` add to each transaction in which a run ended or a node was lost."""
        self._hooks.append(hook)

    def subscribe(self, subscriber: Callable[[Event], None]) -> None:
        self._subscribers.append(subscriber)

    def publish(self, events: list[Event]) -> None:
        for event in events:
            for subscriber in self._subscribers:
                subscriber(event)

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

    def _time(self, connection: Connection, *, writing: bool = False) -> datetime:
        before = time.time()
        now: datetime
        if self.file:
            now = datetime.now(UTC)
        else:
            query = (_BEGIN_WRITING, self._patience) if writing else (_READ_CLOCK, {})
            now = connection.execute(*query).scalar_one().astimezone(UTC)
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
