"""Runs the statements of an `sql` job in one transaction, and prints their results."""

import csv
import os
import signal
import sys
from collections.abc import Iterator

import sqlparse
from sqlalchemy import Connection, Engine, TextClause, create_engine, event, exc, make_url, text
from sqlparse import tokens
from sqlparse.keywords import SQL_REGEX
from sqlparse.lexer import Lexer

from jobs.errors import AT_SIGN_IN_PASSWORD, JobclockError
from jobs.messages import message, plural

_LONGEST_CAUSE = 4000
_STANDARD_STRINGS = (r"(?<!\w)E'(''|\\.|[^'\\])*'", r"'(''|[^'])*'")


def run(script: str) -> None:
    try:
        with _engine().begin() as connection:
            _adapt_to(connection.dialect.name)
            for statement in _statements(script):
                _execute(connection, statement)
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
        url = make_url(os.environ.get("DATABASE_URL", ""))
    except (exc.ArgumentError, ValueError):
        raise JobclockError(
            message(
                "no_database_url",
                "An sql job needs an SQLAlchemy URL as DATABASE_URL, in its env or its secrets.",
            )
        ) from None
    if "@" in (url.host or ""):  # The driver's error would show the password's rest.
        raise JobclockError(AT_SIGN_IN_PASSWORD)
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    engine = create_engine(url)
    if engine.dialect.name == "sqlite":
        # The driver begins no transaction before DDL, which would then survive a rollback.
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def _adapt_to(dialect: str) -> None:
    if dialect == "postgresql":
        # psycopg cancels its query when interrupted. The server would not notice our death.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    if dialect not in ("mysql", "mariadb"):
        # sqlparse reads a backslash as MySQL does, and so would not see the end of 'C:\'.
        strings = [(pattern, tokens.String.Single) for pattern in _STANDARD_STRINGS]
        Lexer.get_default_instance().set_SQL_REGEX([*strings, *SQL_REGEX])  # type: ignore[no-untyped-call]


def _statements(script: str) -> Iterator[TextClause]:
    for statement in sqlparse.split(script):
        pieces, values, has_code = [], {}, False
        for kind, piece in sqlparse.lexer.tokenize(statement):  # type: ignore[no-untyped-call]
            has_code |= kind not in tokens.Comment and piece.strip() not in ("", ";")
            if kind is tokens.Name.Placeholder and piece[0] == ":" and piece[1:] in os.environ:
                values[piece[1:]] = os.environ[piece[1:]]
                pieces.append(f"{piece} ")
            else:
                # SQLAlchemy would take the ":30" of a quoted ' :30' for a parameter.
                pieces.append(piece.replace(":", r"\:"))
        if has_code:
            yield text("".join(pieces)).bindparams(**values)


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
