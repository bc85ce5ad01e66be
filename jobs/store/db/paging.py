"""Keyset pages: a cursor holds the sort key of the last row, so deep pages cost no more."""

import base64
import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, Row, Select, tuple_

from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model.queries import PageQuery
from jobs.store.db.transaction import Transaction


def fetch_page(
    tx: Transaction,
    query: Select[*tuple[Any, ...]],
    page: PageQuery,
    *key: Column[Any],
    descending: bool = False,
    skip: int = 0,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], str | None]:
    """Return one page's rows and the next one's cursor. `skip` is for clients that count pages."""
    if page.cursor:
        position, last = tuple_(*key), _read_cursor(page.cursor, key)
        query = query.where(position < last if descending else position > last)
    order = [column.desc() if descending else column for column in key]
    rows = tx.execute(query.order_by(*order).offset(skip or None).limit(page.limit + 1)).all()
    if len(rows) <= page.limit:
        return rows, None
    values = [rows[page.limit - 1]._mapping[column] for column in key]
    return rows[: page.limit], base64.urlsafe_b64encode(json.dumps(values).encode()).decode()


def _read_cursor(cursor: str, key: Sequence[Column[Any]]) -> tuple[Any, ...]:
    try:
        values = tuple(json.loads(base64.urlsafe_b64decode(cursor)))
        if all(_fits(value, column) for value, column in zip(values, key, strict=True)):
            return values
    except (ValueError, TypeError, RecursionError):
        pass
    raise InvalidInputError.at(
        "cursor", message("bad_cursor", "This is not a next_cursor that this list gave.")
    )


def _fits(value: object, column: Column[Any]) -> bool:
    if column.type.python_type is str:
        return isinstance(value, str) and b"\0" not in value.encode()
    bits = 63 if column.name == "id" else 31
    return type(value) is int and abs(value) < 2**bits
