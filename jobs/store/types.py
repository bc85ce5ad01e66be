"""Column types that behave the same on SQLite and PostgreSQL."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Integer,
    Text,
    TypeDecorator,
    literal_column,
)
from sqlalchemy.types import TypeEngine

from jobs.messages import Message

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# SQLite numbers rows only through a column of exactly this type, which is 64 bits wide there.
Serial = BigInteger().with_variant(Integer(), "sqlite")
# Sorted by code point, so that both databases list names in one order.
SortedText = Text().with_variant(Text(collation="C"), "postgresql")


def constant(word: StrEnum) -> ColumnElement[Any]:
    """Written into the SQL, where a query plan can rely on it, and not sent as a parameter."""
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
        return lambda count: None if count is None else _EPOCH + count * _MICROSECOND


class JsonText(TypeDecorator[Any]):
    """JSON as ASCII text, since PostgreSQL's own JSON types refuse some strings."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class StoredMessage(TypeDecorator[Message]):
    """A message's code and parameters, never its words."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Message | None, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value.to_data())

    def process_result_value(self, value: str | None, dialect: Dialect) -> Message | None:
        return None if value is None else Message.from_data(json.loads(value))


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
        by_value: dict[str | None, StrEnum | None] = {each.value: each for each in self.members}
        by_value[None] = None
        return by_value.__getitem__


class Words(TypeDecorator[tuple[str, ...]]):
    """A few one-line words, each between newlines so that LIKE can look for one. None is NULL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: tuple[str, ...] | None, dialect: Dialect) -> str | None:
        return "\n".join(["", *value, ""]) if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> tuple[str, ...]:
        return tuple(value.strip("\n").split("\n")) if value else ()

    def coerce_compared_value(self, op: Any, value: Any) -> TypeEngine[Any]:
        return Text()
