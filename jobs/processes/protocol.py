"""What the service and its supervisor tell each other, and how it is framed."""

import pickle
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_LENGTH = struct.Struct("!I")


class Account(NamedTuple):
    uid: int
    gid: int
    groups: tuple[int, ...]


class Launch(NamedTuple):
    """How to start a process. Attempts with equal launches can share a warm one."""

    argv: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    workdir: str | None
    account: Account | None
    source: tuple[str, str] | None
    """The name and the text of a file, whose path becomes the last argument."""
    stdin: str | None


class StartOrder(NamedTuple):
    order_id: int
    """The service counts its orders, and each report names the one that it is about."""
    launch: Launch
    call: bytes | None
    """The encoded function call for the worker process, if `launch` starts one."""
    warm: bool
    timeout: float | None
    grace: float
    keep_children: bool
    keep_output: bool
    secrets: tuple[str, ...]


class StopOrder(NamedTuple):
    order_id: int
    at_once: bool = False


class Started(NamedTuple):
    order_id: int
    group: int
    at: float


class Printed(NamedTuple):
    order_id: int
    end_offset: int
    data: bytes


class NotStarted(NamedTuple):
    order_id: int
    path: str | None
    cause: str


class Ended(NamedTuple):
    order_id: int
    began_at: float
    at: float
    timed_out: bool
    reply: bytes
    """The worker's line of JSON, if it wrote one."""
    exit_code: int | None = None
    """The exit code, CPU time and memory are all None for a warm process that lives on."""
    cpu_seconds: float | None = None
    max_rss_bytes: int | None = None
    ended_children: bool = False
    """The script exited by itself, and the supervisor ended processes that it left running."""


Order = StartOrder | StopOrder
Report = Started | Printed | NotStarted | Ended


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
