"""Runs the statements of an `sql` job in one transaction, and prints their results."""

import csv
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Engine, TextClause, create_engine, exc, make_url

from jobs.errors import AT_SIGN_IN_PASSWORD, JobclockError
from jobs.messages import message, plural
from jobs.scripts.worker.sql_splitting import Statement, statements

_LONGEST_CAUSE = 4000
# These statements change no rows, and the databases refuse some of them inside a transaction.
_MAINTENANCE = {
    "postgresql": {"ANALYZE", "CHECKPOINT", "CLUSTER", "REINDEX", "VACUUM"},
    "sqlite": {"ANALYZE", "PRAGMA", "REINDEX", "VACUUM"},
}


def run(script: str) -> None:
    try:
        with _engine().connect() as connection:
            found = list(statements(script, connection.dialect.name, os.environ))
            if connection.dialect.driver == "psycopg":
                _set_up_psycopg(connection.connection.driver_connection)
            _begin(connection, found)
            for statement in found:
                _execute(connection, statement.clause)
            connection.commit()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGTERM)
    except (exc.SQLAlchemyError, ImportError) as error:
        report = str(getattr(error, "orig", None) or error)
        print(report, file=sys.stderr)
        cause = report.partition("\n")[0]
        raise JobclockError(
            message(
                "sql_failed",
                "The database reported an error, and the transaction was rolled back: {cause}",
                cause=cause if len(cause) <= _LONGEST_CAUSE else "…",
            )
        ) from None


def _engine() -> Engine:
    try:
        url = make_url(os.environ.get("DATABASE_URL", "").strip())
    except (exc.ArgumentError, ValueError):
        raise JobclockError(
            message(
                "no_database_url",
                "An sql job needs an SQLAlchemy URL as DATABASE_URL, in its env or its secrets.",
            )
        ) from None
    if "@" in (url.host or ""):  # The driver's error would show the rest of the password.
        raise JobclockError(AT_SIGN_IN_PASSWORD)
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    return create_engine(url)


def _set_up_psycopg(connection: Any) -> None:
    from psycopg.types.string import TextLoader

    # TERM must interrupt psycopg, which then cancels its query. The server would not notice that
    # this process had died.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    connection.prepare_threshold = None  # A pooler would keep the prepared names for the next job.
    connection.add_notice_handler(
        lambda notice: print(f"{notice.severity}: {notice.message_primary}", file=sys.stderr)
    )
    # Values are only printed. One that Python cannot hold, like 'infinity', must not fail the job.
    for kind in connection.adapters.types:
        for oid in (kind.oid, kind.array_oid):
            connection.adapters.register_loader(oid, TextLoader)


def _begin(connection: Connection, found: Sequence[Statement]) -> None:
    dialect, verbs = connection.dialect.name, [statement.verb for statement in found]
    # A procedure may commit only if its CALL is not inside a transaction of ours.
    is_lone_call = dialect == "postgresql" and verbs == ["CALL"]
    if is_lone_call or _MAINTENANCE.get(dialect, set()).issuperset(verbs):
        connection.execution_options(isolation_level="AUTOCOMMIT")
    elif dialect == "sqlite":
        # The driver begins no transaction before DDL, which would then survive a rollback.
        connection.exec_driver_sql("BEGIN")


def _execute(connection: Connection, statement: TextClause) -> None:
    result = connection.execute(statement)
    if result.returns_rows:
        table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
        table.writerow(result.keys())
        table.writerows(result)
    elif result.rowcount >= 0:
        print(
            plural(
                "rows_changed", "{count} row changed", "{count} rows changed", count=result.rowcount
            )
        )
