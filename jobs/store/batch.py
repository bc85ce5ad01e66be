"""Many rows as one parameter, which a statement reads like a table.

`executemany` costs a trip through the driver for each row, and `IN (?, ?, ...)` a new statement
for each length. A batch is one prepared statement, run while other threads have the GIL.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    Column,
    ColumnElement,
    Dialect,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    cast,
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

from jobs.store.transaction import Transaction, upsert


class Batch:
    """Rows with the names and types of these columns. What a row lacks is NULL."""

    def __init__(self, *columns: NamedColumn[Any]) -> None:
        self._columns = columns
        self._encoders = cache(self._find_encoders)
        row = _Rows(bindparam("batch", type_=Text)).table_valued("value").c.value
        self.fields: dict[str, ColumnElement[Any]] = {
            column.name: cast(_Field(row, literal_column(f"'{column.name}'")), column.type)
            for column in columns
        }

    def __getitem__(self, name: str) -> ColumnElement[Any]:
        return self.fields[name]

    def insert(self, table: Table, *, on_postgres: bool) -> postgresql.Insert | sqlite.Insert:
        # SQLite needs a WHERE to tell an ON CONFLICT from the ON of a join.
        rows = select(*self.fields.values()).where(true())
        return upsert(table, on_postgres).from_select(list(self.fields), rows)

    def of(self, tx: Transaction, rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
        """The parameters for a statement that uses this batch."""
        encoders = self._encoders(tx.connection.dialect)
        encoded = [
            {
                name: encoders[name](value) if name in encoders else value
                for name, value in row.items()
                if value is not None
            }
            for row in rows
        ]
        return {"batch": json.dumps(encoded, ensure_ascii=False, default=datetime.isoformat)}

    def _find_encoders(self, dialect: Dialect) -> dict[str, Callable[[Any], Any]]:
        return {
            column.name: encoder
            for column in self._columns
            if isinstance(column.type, TypeDecorator)
            and (encoder := column.type.bind_processor(dialect))
        }


def among(
    column: Column[Any], values: Iterable[int | str] | BindParameter[Any]
) -> ColumnElement[bool]:
    """Like IN, for any number of values. A statement that is built once names a `bindparam`."""
    listed = type_coerce(values if isinstance(values, BindParameter) else list(values), _JsonList)
    rows = _Values(listed).table_valued("value")
    subquery = select(cast(rows.c.value, column.type)).scalar_subquery()
    return _Among(column, subquery).as_comparison(1, 2)


class _JsonList(TypeDecorator[Iterable[int | str]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Iterable[int | str] | None, dialect: Dialect) -> str:
        return json.dumps(list(value or ()))


class _Rows(FunctionElement[Any]):
    inherit_cache = True
    sqlite = "json_each({})"
    postgresql = "jsonb_array_elements(CAST({} AS jsonb))"


class _Values(FunctionElement[Any]):
    inherit_cache = True
    sqlite = "json_each({})"
    postgresql = "json_array_elements_text(CAST({} AS json))"


class _Field(FunctionElement[Any]):
    inherit_cache = True
    sqlite = "json_extract({}, '$.' || {})"
    postgresql = "({} ->> {})"


class _Among(FunctionElement[bool]):
    inherit_cache = True
    sqlite = "{} IN {}"
    # An array can only be looked up in an index. IN would let the planner loop over the table.
    postgresql = "{} = ANY(ARRAY{})"


@compiles(_Among)
@compiles(_Rows)
@compiles(_Values)
@compiles(_Field)
def _compile(element: FunctionElement[Any], compiler: SQLCompiler, **options: Any) -> str:
    template: str = getattr(
        element, "sqlite" if compiler.dialect.name == "sqlite" else "postgresql"
    )
    return template.format(*(compiler.process(clause, **options) for clause in element.clauses))
