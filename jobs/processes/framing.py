"""How orders and reports travel between the service and its supervisor."""

import pickle
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from jobs.processes.protocol import Order, Report

_LENGTH = struct.Struct("!I")


def frame(messages: Sequence[Order] | Sequence[Report]) -> bytes:
    body = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(body)) + body


def unframe(received: bytearray) -> Iterator[Any]:
    """Take the messages of every whole frame out of `received`."""
    while len(received) >= _LENGTH.size:
        end = _LENGTH.size + _LENGTH.unpack_from(received)[0]
        if len(received) < end:
            return
        yield from pickle.loads(received[_LENGTH.size : end])
        del received[:end]
