"""Many rows or keys as one JSON parameter, which a statement reads like a table.

`executemany` costs a trip through the driver for each row, and `IN (?, ?, ...)` a new statement
for each length, up to a limit. A batch is one prepared statement of any size, which runs while
other threads have the GIL.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic_core import to_json
from sqlalchemy import (
    BindParameter,
    Column,
    ColumnElement,
    Dialect,
    FromClause,
    Insert,
    Select,
    Table,
    Text,
    TypeDecorator,
    Update,
    bindparam,
    cast,
    insert,
    literal,
    literal_column,
    select,
    true,
    type_coerce,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

from jobs.store.db.transaction import Transaction, upsert

_ROWS_AT_ONCE = 2000  # A large apply then never has all its rows in memory.


Row = TypeVar("Row", bound=NamedTuple)


class Batch:
    """The statement's parameter `rows`, which is a list of named tuples of one type.

    Each field is matched with the column of its name, so the order of the fields does not matter.
    `renamed` gives the column of a field that has another name.
    """

    def __init__(self, row_type: type[NamedTuple], table: Table, **renamed: str) -> None:
        self._table = table
        columns = [table.c[renamed.get(name, name)] for name in row_type._fields]
        rows = bindparam("rows", type_=_JsonRows(tuple(column.type for column in columns)))
        row = _Rows(rows).table_valued("value").c.value
        self.columns: dict[str, ColumnElement[Any]] = {
            column.name: cast(_Field(row, literal_column(str(place))), column.type)
            for place, column in enumerate(columns)
        }

    def __getitem__(self, column: str) -> ColumnElement[Any]:
        return self.columns[column]

    def insert(self) -> Insert:
        return insert(self._table).from_select(list(self.columns), select(*self.columns.values()))

    def upsert(self, *, on_postgres: bool) -> postgresql.Insert | sqlite.Insert:
        """Return an INSERT that can take ON CONFLICT."""
        # SQLite needs a WHERE to tell an ON CONFLICT from the ON of a join.
        rows = select(*self.columns.values()).where(true())
        return upsert(self._table, on_postgres).from_select(list(self.columns), rows)

    def update(self) -> Update:
        """Return an UPDATE of the row with each `id`, which sets all the other columns."""
        values = {name: value for name, value in self.columns.items() if name != "id"}
        return update(self._table).where(self._table.c.id == self["id"]).values(values)


class Inserter(Generic[Row]):
    """Inserts any number of named tuples into one table."""

    def __init__(self, row_type: type[Row], table: Table) -> None:
        self._statement = Batch(row_type, table).insert()

    def __call__(self, tx: Transaction, rows: Iterable[Row]) -> None:
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_AT_ONCE)):
            tx.execute(self._statement, {"rows": batch})


def columns_for(
    row_type: type[NamedTuple], table: FromClause, **others: ColumnElement[Any]
) -> list[ColumnElement[Any]]:
    """Return the column for each field of a named tuple, whose `_make` can then take the rows.

    A field that is not among `others` gets the table's column of its name.
    """
    return [others[name] if name in others else table.c[name] for name in row_type._fields]


def among(
    column: Column[Any], keys: Iterable[int | str] | BindParameter[Any] | Select[Any]
) -> ColumnElement[bool]:
    """Test like IN, but always by an index. A prebuilt statement gives a `bindparam`."""
    if not isinstance(keys, Select):
        listed: ColumnElement[Any]
        if isinstance(keys, BindParameter):
            listed = type_coerce(keys, _JsonKeys)
        else:
            # They go as one string, since SQLAlchemy's cache keeps a statement's first values.
            listed = literal(_as_json(keys), Text)
        keys = select(cast(_Keys(listed).table_valued("value").c.value, column.type))
    return _Among(column, keys.scalar_subquery()).as_comparison(1, 2)


def is_one_of(column: Column[Any], keys: Iterable[int | str]) -> ColumnElement[bool]:
    """Test like IN where no index helps. There, `among` would try every key on each row."""
    listed = _Keys(literal(_as_json(keys), Text)).table_valued("value")
    return column.in_(select(cast(listed.c.value, column.type)))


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
            # It goes by column, so that one which needs no encoding or is all NULL costs nothing.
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
