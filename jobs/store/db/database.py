"""A database of either kind: its transactions, its clock, and the events that commits publish."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from sqlalchemy import Engine, exc, select

from jobs.errors import UnavailableError
from jobs.log import log
from jobs.messages import message
from jobs.rules.events import CommitsLost, Event, Signal
from jobs.store.db.clock import Clock, DatabaseClock
from jobs.store.db.postgres import Postgres
from jobs.store.db.schema import nodes
from jobs.store.db.sqlite import Sqlite
from jobs.store.db.transaction import Transaction
from jobs.store.db.urls import parse_url, printed_url

_CONNECTIONS = 8
_OUR_OWN_MISTAKES = (exc.IntegrityError, exc.ProgrammingError, exc.DataError)


class Database:
    def __init__(
        self, url: str, *, clock: Clock | None = None, idle_limit: timedelta = timedelta(seconds=60)
    ) -> None:
        """`clock` replaces the database's own. PostgreSQL ends a write that idles for too long."""
        self.url = parse_url(url)
        self.file: Path | None = None
        self._clock = DatabaseClock(clock)
        self._subscribers: list[Callable[[Event], None]] = []
        self._one_view: ContextVar[Transaction | None] = ContextVar("one_view", default=None)
        self.dialect: Sqlite | Postgres
        if self.url.get_backend_name() == "sqlite":
            self.file = Path(self.url.database or "")
            self.dialect = Sqlite(self.url, self._clock, connections=_CONNECTIONS)
        else:
            self.dialect = Postgres(
                self.url, self._clock, connections=_CONNECTIONS, idle_limit=idle_limit
            )

    def __str__(self) -> str:
        """Say where the database is, with no password."""
        return str(self.file or printed_url(self.engine))

    @property
    def engine(self) -> Engine:
        return self.dialect.engine

    def with_own_connection(self) -> Self:
        """Return the same database, over a connection that no other thread can take."""
        twin = copy.copy(self)
        twin.dialect = self.dialect.with_own_connection()
        return twin

    def close(self) -> None:
        self.dialect.close()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Give a consistent view, which blocks no writer."""
        with self.outages_reported():
            shared = self._one_view.get()
            with nullcontext(shared) if shared else self.dialect.read() as tx:
                yield tx

    @contextmanager
    def one_view(self) -> Iterator[None]:
        """Make all reads inside the block see the same state."""
        with self.read() as tx:
            outer = self._one_view.set(tx)
            try:
                yield
            finally:
                self._one_view.reset(outer)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Make a change. It is on disk once the block has ended without an error."""
        with self.outages_reported(), self.dialect.write() as tx:
            yield tx
        others = (event for event in tx.events if not isinstance(event, Signal))
        self.publish([*tx.signals, *others])

    def ping(self) -> None:
        with self.read() as tx:
            tx.execute(select(nodes.c.id).limit(1)).all()

    def checkpoint(self) -> None:
        """Empty SQLite's log now. Otherwise the commit that fills it would, while a job waits."""
        if isinstance(self.dialect, Sqlite):
            with self.outages_reported():
                self.dialect.checkpoint()

    def watch_for_lost_commits(self) -> None:
        """A service calls this once its tables exist. SQLite has no replica to lose them to."""
        if isinstance(self.dialect, Postgres):
            self.dialect.watch_for_lost_commits(lambda loss: self.publish([loss]))

    @property
    def lost_commits(self) -> Sequence[CommitsLost]:
        """A loss is listed here as soon as the first write after it has begun."""
        return self.dialect.lost_commits if isinstance(self.dialect, Postgres) else ()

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
        return self._clock.time_of(timestamp)

    @contextmanager
    def outages_reported(self) -> Iterator[None]:
        """Turn the errors that may pass by themselves into an UnavailableError."""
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
