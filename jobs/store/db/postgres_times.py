"""Reads PostgreSQL's times. It needs psycopg, so it is imported only when that is in use."""

from datetime import UTC, datetime

from psycopg.abc import Buffer
from psycopg.adapt import Loader

from jobs.store.db.types import UNREADABLE_TIME


class TimeLoader(Loader):
    """psycopg's own loader fails a whole query for one time that Python cannot hold."""

    def load(self, data: Buffer) -> datetime:
        try:
            return datetime.fromisoformat(str(data, "ascii")).astimezone(UTC)
        except (ValueError, OverflowError):
            return UNREADABLE_TIME
