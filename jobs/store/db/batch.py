"""Many rows or keys as one JSON parameter, which a statement reads like a table.

`executemany` costs a trip through the driver for each row, and `IN (?, ?, ...)` a new statement
for each length, up to a limit. A batch is one prepared statement of any size, which runs while
other threads have the GIL.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    BindParameter,
    Column,
    ColumnElement,
    Dialect,
    Select,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    cast,
    insert,
    literal,
    literal_column,
    select,
    true,
    type_coerce,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.elements import NamedColumn
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from jobs.store.db.transaction import Transaction, upsert

_ROWS_AT_ONCE = 2000  # So that a large apply never has all its rows in memory.


class Batch:
    """The parameter `rows`: tuples that have a value for each of these columns, in order."""

    def __init__(self, *columns: NamedColumn[Any]) -> None:
        rows = bindparam("rows", type_=_JsonRows(tuple(column.type for column in columns)))
        row = _Rows(rows).table_valued("value").c.value
        self.fields: dict[str, ColumnElement[Any]] = {
            column.name: cast(_Field(row, literal_column(str(place))), column.type)
            for place, column in enumerate(columns)
        }

    def __getitem__(self, name: str) -> ColumnElement[Any]:
        return self.fields[name]

    def insert(self, table: Table, *, on_postgres: bool) -> postgresql.Insert | sqlite.Insert:
        # SQLite needs a WHERE to tell an ON CONFLICT from the ON of a join.
        rows = select(*self.fields.values()).where(true())
        return upsert(table, on_postgres).from_select(list(self.fields), rows)


class Inserter:
    """Inserts tuples into these columns of one table."""

    def __init__(self, *columns: Column[Any]) -> None:
        fields = Batch(*columns).fields
        self._statement = insert(columns[0].table).from_select(columns, select(*fields.values()))

    def __call__(self, tx: Transaction, rows: Iterable[Sequence[Any]]) -> None:
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_AT_ONCE)):
            tx.execute(self._statement, {"rows": batch})


def among(
    column: Column[Any], keys: Iterable[int | str] | BindParameter[Any] | Select[Any]
) -> ColumnElement[bool]:
    """Like IN, and sure to use an index. A statement that is built once names a `bindparam`."""
    if not isinstance(keys, Select):
        listed: ColumnElement[Any]
        if isinstance(keys, BindParameter):
            listed = type_coerce(keys, _JsonKeys)
        else:  # As one string, since SQLAlchemy's cache keeps a statement's first values for good.
            listed = literal(_as_json(keys), Text)
        keys = select(cast(_Keys(listed).table_valued("value").c.value, column.type))
    return _Among(column, keys.scalar_subquery()).as_comparison(1, 2)


def _as_json(items: Iterable[Any]) -> str:
    return to_json(list(items), inf_nan_mode="null").decode()


class _JsonRows(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def __init__(self, types: tuple[TypeEngine[Any], ...]) -> None:
        super().__init__()
        self.types = types

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], str]:
        encoders = [
            each.bind_processor(dialect) if isinstance(each, TypeDecorator) else None
            for each in self.types
        ]

        def encode(rows: Iterable[Sequence[Any]]) -> str:
            # By column, so that one which needs no encoding, or is all NULL, costs no Python.
            columns = [
                map(encoder, values) if encoder and values.count(None) < len(values) else values
                for encoder, values in zip(encoders, zip(*rows, strict=True), strict=False)
            ]
            return _as_json(zip(*columns, strict=True))

        return encode


class _JsonKeys(TypeDecorator[Iterable[int | str]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Iterable[int | str] | None, dialect: Dialect) -> str:
        return _as_json(value or ())


class _Rows(FunctionElement[Any]):
    inherit_cache = True
    sqlite = "json_each({})"
    postgresql = "jsonb_array_elements(CAST({} AS jsonb))"


class _Keys(FunctionElement[Any]):
    inherit_cache = True
    sqlite = "json_each({})"
    postgresql = "json_array_elements_text(CAST({} AS json))"


class _Field(FunctionElement[Any]):
    inherit_cache = True
    sqlite = "json_extract({}, '$[{}]')"
    postgresql = "({} ->> {})"


class _Among(FunctionElement[bool]):
    inherit_cache = True
    sqlite = "{} IN {}"
    # An array can only be looked up in an index. IN would let the planner loop over the table.
    postgresql = "{} = ANY(ARRAY{})"


@compiles(_Among)
@compiles(_Rows)
@compiles(_Keys)
@compiles(_Field)
def _compile(element: FunctionElement[Any], compiler: SQLCompiler, **options: Any) -> str:
    template: str = getattr(
        element, "sqlite" if compiler.dialect.name == "sqlite" else "postgresql"
    )
    return template.format(*(compiler.process(clause, **options) for clause in element.clauses))
