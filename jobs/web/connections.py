"""Ends half-sent requests, and keeps connections from using up the file descriptors.

uvicorn times out only the pause between two requests, and its own limit on connections neither
closes a silent one nor leaves room for a new one.
"""

import asyncio
import resource
import time
from typing import cast

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from jobs.model import limits

_TIMEOUT_SECONDS = 20
_SLOWEST_BYTES_PER_SECOND = 8 * limits.KIB
_MOST_CONNECTIONS = 4096


class LimitedProtocol(H11Protocol):
    _waiting_since = 0.0
    """The time from which the client's delay counts. Each piece of a body moves it forward."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._waiting_since = time.monotonic()
        if len(self.connections) > _most_connections():
            self._make_room()

    def data_received(self, data: bytes) -> None:
        if self.conn.their_state is h11.SEND_BODY:
            earned = len(data) / _SLOWEST_BYTES_PER_SECOND
            self._waiting_since = min(self._waiting_since + earned, time.monotonic())
        elif self._is_idle():
            self._waiting_since = time.monotonic()
        super().data_received(data)

    def close_if_overdue(self) -> None:
        """Abort the connection if its client has been too slow to send the rest of a request."""
        if not self._is_half_sent():
            self._waiting_since = time.monotonic()
        elif time.monotonic() - self._waiting_since > _TIMEOUT_SECONDS:
            self.transport.abort()

    def _is_idle(self) -> bool:
        return self.timeout_keep_alive_task is not None

    def _is_half_sent(self) -> bool:
        """Say whether the server is waiting for the client to send more of a request."""
        return (
            self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
            and self.transport.is_reading()
            and not (self._is_idle() or self.conn.they_are_waiting_for_100_continue)
        )

    def _is_unused(self) -> bool:
        """Say whether the client has no request under way, or is not reading the answer."""
        return self._is_idle() or self.transport.get_write_buffer_size() > 0

    def _make_room(self) -> None:
        """Close unused connections, or the slowest half-sent ones if there are more of those.

        If all the others are being answered, the new connection is the only half-sent one.
        """
        open_ones = [
            each for each in cast(set[LimitedProtocol], self.connections) if each._is_open()
        ]
        if len(open_ones) <= _most_connections():
            return
        unused = [each for each in open_ones if each._is_unused()]
        half_sent = [each for each in open_ones if each._is_half_sent()]
        group = half_sent if len(half_sent) > len(unused) else unused
        group.sort(key=lambda each: each._waiting_since)
        # A tenth of them are closed at once, so that a flood does not cause this search for each
        # new connection.
        for each in group[: len(group) // 10 + 1]:
            each.transport.abort()

    def _is_open(self) -> bool:
        """A connection that is closing keeps its descriptor while it has something to send."""
        return not self.transport.is_closing() or self.transport.get_write_buffer_size() > 0


def keep_closing_overdue(connections: set[LimitedProtocol]) -> None:
    """Check the server's connections now, and once a second until the event loop ends."""
    asyncio.get_running_loop().call_later(1, keep_closing_overdue, connections)
    for connection in connections:
        connection.close_if_overdue()


def _most_connections() -> int:
    """The other half of the descriptors is left for the database, alerts and the log."""
    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors == resource.RLIM_INFINITY:
        return _MOST_CONNECTIONS
    return min(descriptors // 2, _MOST_CONNECTIONS)
