"""How large a request's body may be, in bytes and in JSON values."""

from typing import NamedTuple

from jobs.errors import TooLargeError
from jobs.messages import message
from jobs.model import limits

_SLICE = 64 * limits.KIB


class BodySize(NamedTuple):
    bytes: int
    values: int


SMALL = BodySize(limits.SMALL_REQUEST_BYTES, limits.SMALL_REQUEST_VALUES)
LONG_TEXTS = BodySize(limits.TEXT_REQUEST_BYTES, limits.SMALL_REQUEST_VALUES)
CALLS = BodySize(limits.TEXT_REQUEST_BYTES, limits.JOB_REQUEST_VALUES)
ONE_JOB = BodySize(limits.JOB_REQUEST_BYTES, limits.JOB_REQUEST_VALUES)
MANY_JOBS = BodySize(limits.REQUEST_BYTES, limits.REQUEST_VALUES)


def check_bytes(count: int, limit: int) -> None:
    if count > limit:
        raise TooLargeError(
            message("request_too_large", "A request can be {limit} bytes at most.", limit=limit)
        )


def check_values(count: int, limit: int) -> None:
    if count > limit:
        raise TooLargeError(
            message(
                "too_many_values", "This can hold {limit} names and values at most.", limit=limit
            )
        )


def check_text(text: str, size: BodySize) -> None:
    """Refuse a text with too many JSON values, since the YAML reader first tries it as JSON."""
    if text.lstrip().startswith(("[", "{")):
        ValueCounter(size.values).add(text.encode(errors="replace"))


class ValueCounter:
    """Refuses JSON with too many names and values, piece by piece and before it is parsed.

    The parser stops every other thread while it works, and its time and memory depend on the
    number of values much more than on the number of bytes.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._total = 0
        self._since_object_ended = 0
        self._in_string = False
        self._open_escape = b""

    def add(self, piece: bytes) -> None:
        for start in range(0, len(piece), _SLICE):
            syntax = self._outside_strings(piece[start : start + _SLICE])
            # One of these characters comes before each name and each value.
            count = len(syntax) - len(syntax.translate(None, b"[{,:"))
            self._total += count
            self._since_object_ended = 0 if b"}" in syntax else self._since_object_ended + count
            check_values(self._total, self._limit)
            # A set of jobs has more values than one job only because it has many objects.
            check_values(self._since_object_ended, ONE_JOB.values)

    def _outside_strings(self, piece: bytes) -> bytes:
        if b"\0" in piece:
            return piece  # In UTF-16 and UTF-32, a quote's byte can be part of another character.
        plain = (self._open_escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if plain.endswith(b"\\") else b""
        parts = plain.split(b'"')
        outside = parts[self._in_string :: 2]
        self._in_string ^= len(parts) % 2 == 0
        return b"".join(outside)
