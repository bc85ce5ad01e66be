"""Connections and transactions on PostgreSQL, which several nodes share."""

import copy
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Self

from sqlalchemy import URL, Connection, event, func, select, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import InvalidatePoolError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from jobs.rules.events import CommitsLost
from jobs.store.db.clock import DatabaseClock
from jobs.store.db.commit_marks import STORED_MARKS, CommitMarks, WatchedCommit
from jobs.store.db.engine import open_engine
from jobs.store.db.transaction import Transaction

NOTIFY_TOPIC = "jobclock"

_NO_PRIVILEGE = "42501"
_READ_ONLY = "25006"
_READ_CLOCK = text("SELECT clock_timestamp()")
# Writers find their rows by key. A queue grows a thousandfold within a second, and a plan that
# was made from its statistics would scan the whole table for each small batch.
_PLANNER_FEATURES_OFF = (
    "enable_seqscan",
    "enable_bitmapscan",
    "enable_hashjoin",
    "enable_mergejoin",
    "jit",
)
# A node that freezes inside a transaction must not keep its row locks from the others.
_PREPARE = (
    "SELECT clock_timestamp(), set_config('idle_in_transaction_session_timeout', :idle_limit, true)"
    + "".join(f", set_config('{name}', 'off', true)" for name in _PLANNER_FEATURES_OFF)
)
_PREPARE_WRITING = text(_PREPARE)
_PREPARE_WATCHED_WRITING = text(f"{_PREPARE}, {STORED_MARKS} AS marks")


class Postgres:
    def __init__(
        self, url: URL, clock: DatabaseClock, *, connections: int, idle_limit: timedelta
    ) -> None:
        self.process_id = secrets.token_hex(8)
        """It tells this process's signals and commit marks from those of others."""
        self._clock = clock
        self._idle_limit = str(idle_limit // timedelta(milliseconds=1))
        self._marks: CommitMarks | None = None
        self._connect(url, connections)

    def with_own_connection(self) -> Self:
        twin = copy.copy(self)
        twin._connect(self.engine.url, connections=1)
        return twin

    def close(self) -> None:
        self.engine.dispose()

    def watch_for_lost_commits(self, on_loss: Callable[[CommitsLost], None]) -> None:
        self._marks = self._marks or CommitMarks(self.process_id, on_loss)

    @property
    def lost_commits(self) -> Sequence[CommitsLost]:
        return self._marks.losses if self._marks else ()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._reader.connect() as connection:
            yield Transaction(connection, partial(self._read_clock, connection))

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        watching = self._marks.watching() if self._marks else nullcontext()
        with watching as watched, self.engine.begin() as connection:
            tx = Transaction(connection, partial(self._read_clock, connection))
            self._prepare(tx, watched)
            yield tx
            notice = " ".join([self.process_id, *signals]) if (signals := tx.signals) else ""
            if watched:
                watched.write_mark(tx, topic=NOTIFY_TOPIC, notice=notice)
            elif notice:
                tx.execute(select(func.pg_notify(NOTIFY_TOPIC, notice)))

    def _connect(self, url: URL, connections: int) -> None:
        # A writer must see the change that it has waited for, whatever the server's default is.
        self.engine = open_engine(url, connections=connections, isolation_level="READ COMMITTED")
        self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        event.listen(self.engine, "connect", _set_up)
        event.listen(self.engine, "checkout", _replace_if_ended)
        event.listen(self.engine, "checkout", _replace_if_turned_read_only)
        event.listen(self.engine, "handle_error", _reconnect_if_read_only)
        event.listen(self.engine, "handle_error", _refusal_as_outage)

    def _prepare(self, tx: Transaction, watched: WatchedCommit | None) -> None:
        """One statement reads the clock, sets the transaction up, and fetches the commit marks."""
        marks = None

        def ask_database() -> datetime:
            nonlocal marks
            statement = _PREPARE_WATCHED_WRITING if watched else _PREPARE_WRITING
            values = {"idle_limit": self._idle_limit, "writer": self.process_id}
            row = tx.execute(statement, values).one()
            marks = row.marks if watched else None
            now: datetime = row.clock_timestamp
            return now

        tx.now = self._clock.read(ask_database)
        if watched and marks is not None:
            watched.check(tx, marks)

    def _read_clock(self, connection: Connection) -> datetime:
        return self._clock.read(lambda: connection.execute(_READ_CLOCK).scalar_one())


def is_behind_pooler(connection: Any) -> bool:
    """A pooler such as PgBouncer greets its clients with a process id of its own making."""
    (server_process,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    connection.rollback()
    return bool(server_process != connection.info.backend_pid)


def _set_up(connection: Any, entry: ConnectionPoolEntry) -> None:
    from jobs.store.db.postgres_times import TimeLoader

    connection.adapters.register_loader("timestamptz", TimeLoader)
    entry.info["began_read_only"] = _is_reported_read_only(connection)
    if is_behind_pooler(connection):
        connection.prepare_threshold = None  # The next transaction may get another server.
    if not connection.info.parameter_status("DateStyle").startswith("ISO"):
        connection.execute("SET DateStyle = ISO")  # psycopg reads times in no other style.
        connection.commit()


def _replace_if_ended(connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
    """A restart or a time-out ends a connection. Unlike `pool_pre_ping`, this makes no query."""
    # A new one is left to fail in use. The pool would give up on it as if for a bug of ours.
    if not entry.info.get("was_used"):
        entry.info["was_used"] = True
        return
    try:
        connection.pgconn.consume_input()  # This reads the server's last words, if it had any.
        connection.pgconn.consume_input()  # This one meets the end of the stream.
    except connection.OperationalError as error:
        raise InvalidatePoolError from error


def _is_reported_read_only(connection: Any) -> bool:
    """From version 14 on, the server reports a change of these with its next answer."""
    status = connection.pgconn.parameter_status
    return b"on" in (status(b"default_transaction_read_only"), status(b"in_hot_standby"))


def _replace_if_turned_read_only(connection: Any, entry: ConnectionPoolEntry, _: object) -> None:
    """A pool that only reads would otherwise stay with the old primary, and give stale answers."""
    if _is_reported_read_only(connection) and not entry.info["began_read_only"]:
        raise InvalidatePoolError


def _reconnect_if_read_only(context: ExceptionContext) -> None:
    """The pool drops all its connections, since only a new one looks for the new primary."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True


def _refusal_as_outage(context: ExceptionContext) -> OperationalError | None:
    """psycopg gives a missing right or an unknown option the same class as a bug of ours."""
    error = context.original_exception
    while_connecting = context.connection is None and context.sqlalchemy_exception
    if while_connecting or getattr(error, "sqlstate", None) == _NO_PRIVILEGE:
        return OperationalError(None, None, error)
    return None
