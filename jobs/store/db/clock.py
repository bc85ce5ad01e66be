"""The database's clock, and how far it is from this machine's."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]


class DatabaseClock:
    def __init__(self, replacement: Clock | None) -> None:
        """Tests give a `replacement`, which is then read instead of the database's own clock."""
        self._replacement = replacement
        self._skew = 0.0

    def read(self, ask_database: Clock) -> datetime:
        before = time.time()
        now = ask_database().astimezone(UTC)
        if self._replacement:
            now = self._replacement()
        # The database read its clock at some time between `before` and here. The estimate moves
        # only as far as that proves, so it stays at zero between clocks that agree.
        least, most = now.timestamp() - time.time(), now.timestamp() - before
        self._skew = min(max(self._skew, least), most)
        return now

    def time_of(self, timestamp: float) -> datetime:
        """Return what the database's clock showed when this machine's showed `timestamp`."""
        return datetime.fromtimestamp(timestamp + self._skew, UTC)
