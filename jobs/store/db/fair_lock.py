"""A lock that threads get in the order in which they asked."""

import threading
from collections import deque


class FairLock:
    """SQLite has one writer. With a plain lock, a duty that loops could keep it from the others."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._turns: deque[threading.Lock] = deque()

    def __enter__(self) -> None:
        turn = threading.Lock()
        with self._guard:
            if self._turns:
                turn.acquire()
            self._turns.append(turn)
        turn.acquire()

    def __exit__(self, *_: object) -> None:
        with self._guard:
            self._turns.popleft()
            if self._turns:
                self._turns[0].release()
