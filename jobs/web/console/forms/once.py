"""Gives a form that is sent twice, as by a double click, the answer that it got the first time."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from fastapi import Response

_KEPT_SECONDS = 60
_MOST_KEPT = 50  # An answer can hold a large form, as after the preview of an import.


@dataclass
class _Answer:
    expires: float
    response: Response | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class RecentAnswers:
    """They are only in memory, since one may hold a new token. A refusal is not kept."""

    def __init__(self) -> None:
        self._answers: dict[bytes, _Answer] = {}
        self._lock = threading.Lock()

    def once(self, submission: object, answer: Callable[[], Response]) -> Response:
        key, now = hashlib.sha256(ascii(submission).encode()).digest(), time.monotonic()
        with self._lock:
            newest = list(self._answers.items())[-_MOST_KEPT:]
            self._answers = {each: kept for each, kept in newest if kept.expires > now}
            kept = self._answers.setdefault(key, _Answer(now + _KEPT_SECONDS))
        with kept.lock:
            kept.response = kept.response or answer()
            return kept.response
