"""Connections to SQLite and PostgreSQL, set up as the promises need."""

import sqlite3
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, InvalidatePoolError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from jobs.errors import SetupError
from jobs.messages import message
from jobs.store.db.urls import BAD_URL

# Short, so that a writer which another program blocks reports it soon. Duties try again.
_SQLITE_BUSY_SECONDS = 3
_POOL_WAIT_SECONDS = 10
_NO_PRIVILEGE = "42501"
_READ_ONLY = "25006"


def open_engine(url: URL, *, connections: int) -> Engine:
    on_sqlite = url.get_backend_name() == "sqlite"
    try:
        engine = create_engine(
            url,
            # Whatever the server's default: a writer must see what it has waited for a lock on.
            isolation_level=None if on_sqlite else "READ COMMITTED",
            pool_size=connections,
            max_overflow=connections,
            pool_timeout=_POOL_WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
        )
    except ImportError:
        raise SetupError(
            message(
                "extra_missing",
                "This needs the package {package}. Install jobclock with its “{extra}” extra.",
                package="psycopg",
                extra="postgres",
            )
        ) from None
    except (ArgumentError, ValueError):
        raise SetupError(BAD_URL) from None
    if on_sqlite:
        event.listen(engine, "connect", _set_up_sqlite)
        event.listen(engine, "begin", _begin_on_sqlite)
    else:
        event.listen(engine, "connect", _set_up_postgres)
        event.listen(engine, "checkout", _replace_if_ended)
        event.listen(engine, "checkout", _replace_if_turned_read_only)
        event.listen(engine, "handle_error", _reconnect_if_read_only)
        event.listen(engine, "handle_error", _refusal_as_outage)
    return engine


def is_behind_pooler(connection: Any) -> bool:
    """A pooler such as PgBouncer greets its clients with a process id of its own making."""
    (server_process,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    connection.rollback()
    return bool(server_process != connection.info.backend_pid)


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # We say BEGIN ourselves, below.
    # The default fails a whole query for one damaged text.
    connection.text_factory = lambda data: data.decode("utf-8", "replace")
    connection.executescript(
        f"""
        PRAGMA busy_timeout = {_SQLITE_BUSY_SECONDS * 1000};
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA fullfsync = ON;
        PRAGMA foreign_keys = ON;
        PRAGMA journal_size_limit = 67108864;
        """
    )


def _begin_on_sqlite(connection: Connection) -> None:
    # A reader that turns into a writer fails at once if another has written in between.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _set_up_postgres(connection: Any, entry: ConnectionPoolEntry) -> None:
    from jobs.store.db.time_loader import TimeLoader

    connection.adapters.register_loader("timestamptz", TimeLoader)
    entry.info["began_read_only"] = _is_reported_read_only(connection)
    if is_behind_pooler(connection):
        connection.prepare_threshold = None  # The next transaction may get another server.
    if not connection.info.parameter_status("DateStyle").startswith("ISO"):
        connection.execute("SET DateStyle = ISO")  # psycopg reads times in no other style.
        connection.commit()


def _replace_if_ended(connection: Any, *_: object) -> None:
    """After a restart or an idle time-out. Unlike `pool_pre_ping`, this costs no round trip."""
    try:
        connection.pgconn.consume_input()  # The server's last words, if it had any,
        connection.pgconn.consume_input()  # and then the end of the stream.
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
