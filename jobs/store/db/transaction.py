"""One transaction, with the few things that the two databases spell differently."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import Connection, CursorResult, Executable, ScalarSelect, Table, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from jobs.rules.events import Event, Signal

E = TypeVar("E")


class Transaction:
    def __init__(self, connection: Connection, read_clock: Callable[[], datetime]) -> None:
        self.connection = connection
        self.on_postgres = connection.dialect.name == "postgresql"
        self.events: list[Event] = []
        """They are published if the transaction commits."""
        self._read_clock = read_clock

    @cached_property
    def now(self) -> datetime:
        """The database's time. It stays the same until `read_clock_again`."""
        return self._read_clock()

    def read_clock_again(self) -> None:
        """Call this once jobs are locked, since the planner may have moved them on meanwhile.

        It must come before any next due time is worked out, or that time could be planned twice.
        """
        if self.on_postgres:
            self.now = self._read_clock()

    @property
    def signals(self) -> set[Signal]:
        return set(self.events_of(Signal))

    def events_of(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if type(event) is kind]

    def execute(
        self, statement: Executable, parameters: Mapping[str, Any] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    def execute_each(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(statement, rows)

    def pairs(
        self, query: Executable, parameters: Mapping[str, Any] | None = None
    ) -> dict[Any, Any]:
        """Return a query's second column, keyed by its first."""
        return {row[0]: row[1] for row in self.execute(query, parameters)}

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        return upsert(table, self.on_postgres)

    def put(self, table: Table, **values: Any) -> None:
        """Insert a row, or replace the one with its primary key."""
        keys = list(table.primary_key)
        self.execute(
            self.insert(table)
            .values(values)
            .on_conflict_do_update(index_elements=keys, set_=values)
        )

    def lock(self, name: str) -> None:
        """Wait until no other transaction holds `name`. SQLite's writers take turns anyway."""
        if self.on_postgres:
            self.execute(
                select(func.pg_advisory_xact_lock(zlib.crc32(f"jobclock {name}".encode())))
            )


def upsert(table: Table, on_postgres: bool) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that can take ON CONFLICT."""
    return postgresql.insert(table) if on_postgres else sqlite.insert(table)


class Lookup(ScalarSelect[Any]):
    """A subquery for RETURNING, where SQLAlchemy would leave out the tables' names on SQLite."""

    inherit_cache = True


@compiles(Lookup)
def _compile_lookup(lookup: Lookup, compiler: SQLCompiler, **options: Any) -> str:
    return f"({compiler.process(lookup.element, **options | {'include_table': True})})"
