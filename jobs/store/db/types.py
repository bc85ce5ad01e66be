"""Column types that behave the same on SQLite and PostgreSQL.

Reading never raises, since one damaged value would then fail a query for many jobs. Each type
gives a stand-in for a value that it cannot read, and whoever depends on the value checks for it.
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import Enum, StrEnum
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    Integer,
    Text,
    TypeDecorator,
    literal_column,
)
from sqlalchemy.types import TypeEngine

from jobs.messages import Message, excerpt, message
from jobs.model.tolerance import member_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class _Unreadable(Enum):
    JSON = "unreadable"

    def __bool__(self) -> bool:
        return False


UNREADABLE_JSON = _Unreadable.JSON
"""It counts as false, like a NULL."""
UNREADABLE_NUMBER = -1
UNREADABLE_TIME = _EPOCH + _MICROSECOND
"""It is long past, so a token with a damaged expiry has expired."""

# SQLite numbers rows only through a column of exactly this type, which is 64 bits wide there.
Serial = BigInteger().with_variant(Integer(), "sqlite")
# It is sorted by code point, so that both databases list names in one order.
SortedText = Text().with_variant(Text(collation="C"), "postgresql")


def constant(word: StrEnum) -> ColumnElement[Any]:
    """Write the word into the SQL. A query plan can rely on that, and not on a parameter."""
    return literal_column(f"'{word}'")


class UtcTime(TypeDecorator[datetime]):
    """An aware time: `timestamptz` on PostgreSQL, microseconds since 1970 on SQLite."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return BigInteger() if dialect.name == "sqlite" else DateTime(timezone=True)

    def bind_processor(self, dialect: Dialect) -> Callable[[datetime | None], Any] | None:
        if dialect.name != "sqlite":
            # In a batch it travels as text, where PostgreSQL refuses some offsets.
            return lambda time: None if time is None else time.astimezone(UTC)
        return lambda time: None if time is None else (time - _EPOCH) // _MICROSECOND

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], datetime | None]:
        if dialect.name != "sqlite":
            return lambda time: None if time is None else time.astimezone(UTC)
        return _time_from_count


def _time_from_count(count: int | None) -> datetime | None:
    try:
        return None if count is None else _EPOCH + count * _MICROSECOND
    except (TypeError, OverflowError):
        return UNREADABLE_TIME


class Number(Integer):
    """SQLite stores any value in any column. PostgreSQL's own integer types replace this one."""

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], int | None]:
        return lambda value: value if value is None or type(value) is int else UNREADABLE_NUMBER


class BigNumber(BigInteger, Number):
    """A Number that has 64 bits on PostgreSQL too."""


class Seconds(Double[float]):
    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], float | None]:
        return lambda value: value if type(value) is float else None


class JsonText(TypeDecorator[Any]):
    """JSON as ASCII text, since PostgreSQL's own JSON types refuse some strings."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        try:
            return None if value is None else self._adapter.validate_python(json.loads(value))
        except (ValueError, RecursionError):
            return UNREADABLE_JSON


class StoredMessage(TypeDecorator[Message]):
    """A message's code and parameters, never its words."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Message | None, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value.to_data())

    def process_result_value(self, value: str | None, dialect: Dialect) -> Message | None:
        try:
            return None if value is None else Message.from_data(json.loads(value))
        except (ValueError, RecursionError):
            return message(
                "unreadable_message",
                "The stored reason cannot be read: “{value}”",
                value=excerpt(value),
            )


class Choice(TypeDecorator[StrEnum]):
    """An enum as plain text, so that a new member needs no migration."""

    impl = Text
    cache_ok = True

    def __init__(self, members: type[StrEnum]) -> None:
        super().__init__()
        self.members = members

    def process_bind_param(self, value: StrEnum | None, dialect: Dialect) -> str | None:
        return None if value is None else str(value)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], StrEnum | None]:
        known: dict[str, StrEnum] = {each.value: each for each in self.members}
        return lambda text: (
            None if text is None else known.get(text) or member_of(self.members, str(text))
        )


class Words(TypeDecorator[tuple[str, ...]]):
    """A few one-line words, each between newlines so that LIKE can look for one. None is NULL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: tuple[str, ...] | None, dialect: Dialect) -> str | None:
        return "\n".join(["", *value, ""]) if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[str, ...]:
        return tuple(str(value).strip("\n").split("\n")) if value else ()

    def coerce_compared_value(self, op: Any, value: Any) -> TypeEngine[Any]:
        return Text()
