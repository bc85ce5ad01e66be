"""Keyset pages, of which deep ones cost no more.

A cursor holds the sort key of a page's last row. It leads to the rows after that one, or, if it
leads backwards, to the page that ends with it.
"""

import base64
import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Column, Row, Select, tuple_

from jobs.errors import InvalidInputError
from jobs.messages import message
from jobs.model.queries import PageQuery
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import UtcTime

_BACK = "back_from"


class Cursors(NamedTuple):
    next_cursor: str | None
    previous_cursor: str | None


def fetch_page(
    tx: Transaction,
    query: Select[*tuple[Any, ...]],
    page: PageQuery,
    *key: Column[Any],
    descending: bool = False,
    skip: int = 0,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], Cursors]:
    """Return one page's rows and its cursors. `skip` is for clients that count pages."""
    border, backwards = _read_cursor(page.cursor, key) if page.cursor else (None, False)
    if border:
        is_past = tuple_(*key) < border if descending else tuple_(*key) > border
        query = query.where(~is_past if backwards else is_past)
    order = [column.desc() if descending != backwards else column for column in key]
    rows = tx.execute(query.order_by(*order).offset(skip or None).limit(page.limit + 1)).all()
    shown, has_more = rows[: page.limit], len(rows) > page.limit
    if backwards:
        start = [rows[-1]._mapping[column] for column in key] if has_more else None
        return shown[::-1], _cursors(start=start, end=border)
    end = [shown[-1]._mapping[column] for column in key] if has_more else None
    return shown, _cursors(start=border, end=end)


def _cursors(*, start: Sequence[Any] | None, end: Sequence[Any] | None) -> Cursors:
    def encoded(content: object) -> str:
        return base64.urlsafe_b64encode(json.dumps(content, default=str).encode()).decode()

    return Cursors(encoded(end) if end else None, encoded({_BACK: start}) if start else None)


def _read_cursor(cursor: str, key: Sequence[Column[Any]]) -> tuple[tuple[Any, ...], bool]:
    """Return the sort key in the cursor, and whether it leads backwards."""
    try:
        content = json.loads(base64.urlsafe_b64decode(cursor))
        backwards = isinstance(content, dict)
        values = tuple(
            datetime.fromisoformat(value) if isinstance(column.type, UtcTime) else value
            for value, column in zip(content[_BACK] if backwards else content, key, strict=True)
        )
        if all(_fits(value, column) for value, column in zip(values, key, strict=True)):
            return values, backwards
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise InvalidInputError.at(
        "cursor", message("bad_cursor", "This is not a next_cursor that this list gave.")
    )


def _fits(value: object, column: Column[Any]) -> bool:
    if isinstance(value, datetime):
        return value.utcoffset() == timedelta(0)
    if column.type.python_type is str:
        return isinstance(value, str) and b"\0" not in value.encode()
    bits = 63 if column.name == "id" else 31
    return type(value) is int and abs(value) < 2**bits
