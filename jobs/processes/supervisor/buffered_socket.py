"""A socket that never blocks its loop, so that timeouts fire whatever its peer does."""

import os
import selectors
import socket
from collections.abc import Callable

_buffer = memoryview(bytearray(65536))


def read_some(descriptor: int) -> bytes:
    """Read what is there. `os.read` would shrink a new buffer, which fragments glibc's heap."""
    return bytes(_buffer[: os.readv(descriptor, [_buffer])])


class BufferedSocket:
    def __init__(
        self, sock: socket.socket, selector: selectors.BaseSelector, on_data: Callable[[], None]
    ) -> None:
        self.received = bytearray()
        self.unsent = bytearray()
        self.open = True
        self._socket = sock
        self._selector = selector
        self._on_data = on_data
        sock.setblocking(False)
        selector.register(sock, selectors.EVENT_READ, self._ready)

    def send(self, data: bytes = b"") -> None:
        if not self.open:
            return
        was_blocked = bool(self.unsent)
        self.unsent += data
        try:
            del self.unsent[: self._socket.send(self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()  # The next read finds out that the peer is gone.
        if bool(self.unsent) != was_blocked:
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self.unsent else 0)
            self._selector.modify(self._socket, events, self._ready)

    def receive(self) -> None:
        if not self.open:
            return
        try:
            data = read_some(self._socket.fileno())
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self.received += data
        if not data:
            self.close()

    def close(self) -> None:
        if self.open:
            self.open = False
            self._selector.unregister(self._socket)
            self._socket.close()

    def _ready(self) -> None:
        if self.unsent:
            self.send()
        self.receive()
        self._on_data()
