"""Connections and transactions on SQLite, which has one writer at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from operator import methodcaller

from sqlalchemy import URL, Connection, event

from jobs.store.db.clock import DatabaseClock
from jobs.store.db.engine import open_engine
from jobs.store.db.fair_lock import FairLock
from jobs.store.db.transaction import Transaction

# The wait is short, so that a writer which another program blocks says so soon. Duties try again.
_BUSY_MILLISECONDS = 3000


class Sqlite:
    def __init__(
        self, url: URL, clock: DatabaseClock, *, connections: int, turn: FairLock | None = None
    ) -> None:
        self.engine = open_engine(url, connections=connections)
        event.listen(self.engine, "connect", _set_up)
        event.listen(self.engine, "begin", _begin)
        self._clock = clock
        self._read_clock = partial(clock.read, partial(datetime.now, UTC))
        self._turn_to_write = turn or FairLock()
        self._writer = self.engine.execution_options(writes=True)
        self._kept_connection: Connection | None = None

    def with_own_connection(self) -> "Sqlite":
        return Sqlite(self.engine.url, self._clock, connections=1, turn=self._turn_to_write)

    def close(self) -> None:
        if self._kept_connection:
            self._kept_connection.close()
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.engine.connect() as connection:
            yield Transaction(connection, self._read_clock)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._turn_to_write:
            # All writers share one connection, because SQLite empties a connection's page cache
            # whenever another one has written.
            connection = self._kept_connection or self._writer.connect()
            self._kept_connection = None
            try:
                with connection.begin():
                    tx = Transaction(connection, self._read_clock)
                    tx.now = self._read_clock()
                    yield tx
            except BaseException:
                connection.close()
                raise
            self._kept_connection = connection

    def checkpoint(self) -> None:
        # Up to SQLite 3.51.2, a checkpoint that runs beside a commit can damage the file.
        with self._turn_to_write, closing(self.engine.raw_connection()) as connection:
            connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `_begin` says BEGIN in the driver's place.
    # The default would fail a whole query for one damaged text.
    connection.text_factory = methodcaller("decode", "utf-8", "replace")
    connection.executescript(
        f"""
        PRAGMA busy_timeout = {_BUSY_MILLISECONDS};
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA fullfsync = ON;
        PRAGMA foreign_keys = ON;
        PRAGMA journal_size_limit = 67108864;
        """
    )


def _begin(connection: Connection) -> None:
    # A reader that turns into a writer fails at once if another has written in between.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
