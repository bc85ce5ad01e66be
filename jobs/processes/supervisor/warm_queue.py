"""Starts a batch of warm calls one after the other, for as long as they are quick.

Each call then goes to the process that has just finished one, and whose code is still in the
processor's caches. That takes less than half the time of waking a process for each.
"""

import time
from collections import deque
from collections.abc import Callable

from jobs.processes.protocol import StartOrder

QUICK_CALL_SECONDS = 0.001
"""Once a call has taken longer than this, all the waiting calls start side by side."""
_LONGEST_WAIT_SECONDS = 0.02


class WarmQueue:
    def __init__(self, start: Callable[[StartOrder], None]) -> None:
        self.waiting: deque[StartOrder] = deque()
        self._start = start
        self._next_by = self._all_by = 0.0

    def add(self, order: StartOrder) -> None:
        if not self.waiting:
            self._all_by = time.monotonic() + _LONGEST_WAIT_SECONDS
        self.waiting.append(order)

    def start_next(self) -> None:
        """Start the next call, since a batch has come or a call has ended."""
        if self.waiting:
            self._next_by = min(time.monotonic() + QUICK_CALL_SECONDS, self._all_by)
            self._start(self.waiting.popleft())

    def start_all_if_slow(self, now: float) -> None:
        if now >= self._next_by:
            self.start_all()

    def start_all(self) -> None:
        while self.waiting:
            self._start(self.waiting.popleft())
