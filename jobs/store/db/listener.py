"""Hears the signals of other nodes. They only shorten waits: polling finds the same work."""

import time
from typing import Any

from jobs.rules.events import Signal
from jobs.store.db.database import Database
from jobs.store.db.postgres import NOTIFY_TOPIC, Postgres, is_behind_pooler

_WAIT_SECONDS = 0.5
_CHECK_SECONDS = 2


class Listener:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Any = None
        self._check_at = 0.0

    def step(self) -> float | None:
        """Pass on the signals of the next moment. Return None if none can ever reach us."""
        dialect = self._database.dialect
        if not isinstance(dialect, Postgres):
            return None
        try:
            with self._database.outages_reported():
                if self._connection is not None and self._turned_read_only():
                    self.close()
                if self._connection is None and not self._listen():
                    return None
                for notice in self._connection.notifies(timeout=_WAIT_SECONDS):
                    sender, *words = notice.payload.split() or [""]
                    if sender != dialect.process_id:
                        self._database.publish([signal for signal in Signal if signal in words])
        except BaseException:
            self.close()
            raise
        return 0

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _turned_read_only(self) -> bool:
        """An old primary that stays up just falls silent, so it has to be asked."""
        if time.monotonic() < self._check_at:
            return False
        self._check_at = time.monotonic() + _CHECK_SECONDS
        return bool(self._connection.execute("SHOW transaction_read_only").fetchone() == ("on",))

    def _listen(self) -> bool:
        engine = self._database.engine
        arguments, options = engine.dialect.create_connect_args(engine.url)
        self._connection = engine.dialect.connect(*arguments, **options)
        # A pooler would lend the listening session to its other clients.
        if is_behind_pooler(self._connection):
            self.close()
            return False
        self._connection.autocommit = True  # No signal arrives inside a transaction.
        self._connection.execute(f"LISTEN {NOTIFY_TOPIC}")
        self._check_at = time.monotonic() + _CHECK_SECONDS
        return True
