"""Masks and caps an attempt's output, in memory that does not grow with it."""

import json
import re
from collections import deque
from collections.abc import Iterable

MASK = "***"

_SHORTEST_MASKED_LINE = 8


def _forms(secret: str) -> set[bytes]:
    """Return the forms in which a script may print a secret: whole, trimmed, quoted, or by line."""
    trimmed = secret.strip()
    lines = (line.strip() for line in secret.splitlines())
    forms = {secret, trimmed, repr(trimmed)[1:-1], json.dumps(trimmed)[1:-1]}
    forms.update(line for line in lines if len(line) >= _SHORTEST_MASKED_LINE)
    # An inherited variable may hold bytes that are not UTF-8.
    return {form.encode(errors="surrogateescape") for form in forms if form}


class Masker:
    """Replaces secrets in a stream, also where one is split between reads."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # The longest comes first. Otherwise a secret that starts with another would be masked only
        # in part.
        self._secrets = sorted(
            {form for text in secrets for form in _forms(text)}, key=len, reverse=True
        )
        self._pattern = re.compile(b"|".join(map(re.escape, self._secrets)))
        self._undecided = b""

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        if not self._secrets:
            return data
        data = self._undecided + data
        safe = len(data) if last else self._start_of_unfinished_secret(data)
        pieces, position = [], 0
        for match in self._pattern.finditer(data):
            if match.start() >= safe:
                break
            pieces += [data[position : match.start()], MASK.encode()]
            position = match.end()
        self._undecided = data[max(position, safe) :]
        return b"".join([*pieces, data[position:safe]])

    def _start_of_unfinished_secret(self, data: bytes) -> int:
        earliest = len(data)
        for secret in self._secrets:
            start = data.find(secret[:1], max(len(data) - len(secret) + 1, 0), earliest)
            while start >= 0 and not secret.startswith(memoryview(data)[start:]):
                start = data.find(secret[:1], start + 1, earliest)
            earliest = start if start >= 0 else earliest
        return earliest


class CappedOutput:
    """Output that has not been passed on yet. Beyond the cap, only its start and its end stay."""

    def __init__(self, cap: int) -> None:
        self.size = 0
        self._half = cap // 2
        self._head = bytearray()
        self._head_end = 0
        self._tail: deque[bytes] = deque()
        self._tail_size = 0

    def add(self, data: bytes, *, end_offset: int | None = None) -> None:
        """Append `data`. Pass `end_offset` if an earlier stage may have cut out a piece."""
        start = self.size if end_offset is None else end_offset - len(data)
        if start != self.size:
            self._tail.clear()
            self._tail_size = 0
        self.size = start + len(data)
        if start < self._half:
            self._head += data[: self._half - start]
            self._head_end = min(self.size, self._half)
            data = data[self._half - start :]
        if data:
            self._tail.append(data)
            self._tail_size += len(data)
            while self._tail_size - len(self._tail[0]) >= self._half:
                self._tail_size -= len(self._tail.popleft())

    def take(self) -> list[tuple[int, bytes]]:
        """Remove and return up to two chunks, each with the offset of its end."""
        chunks = [(self._head_end, bytes(self._head)), (self.size, b"".join(self._tail))]
        self._head.clear()
        self._tail.clear()
        self._tail_size = 0
        return [(end, data) for end, data in chunks if data]
