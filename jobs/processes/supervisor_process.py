"""The service's end of its supervisor process."""

import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from jobs.processes.framing import frame, unframe
from jobs.processes.protocol import Ended, Order, Report, Started
from jobs.processes.small_python import start_small_python

_READ_SIZE = 262144
# After a small read, the reader lets more reports collect. To wake for each one would take the
# processor from the scripts that are starting.
_SMALL_READ_BYTES = 2048
_READ_DELAY_SECONDS = 0.008


class SupervisorProcess:
    """Starts the supervisor, sends it orders, and reads its reports.

    Both callbacks run on the thread that reads. No report comes after `on_death`.
    """

    def __init__(
        self,
        on_reports: Callable[[list[Report]], None],
        on_death: Callable[[], None],
        *,
        output_cap: int,
        slots: int,
    ) -> None:
        self._on_reports, self._on_death = on_reports, on_death
        self._sending = threading.Lock()
        self._groups: dict[int, int] = {}
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.process = start_small_python(
                "jobs.processes.supervisor.loop",
                *(theirs.fileno(), output_cap, slots),
                descriptor=theirs.fileno(),
                stdin=subprocess.DEVNULL,
            )
        self._reader = threading.Thread(target=self._read, name="supervisor", daemon=True)
        self._reader.start()

    def send(self, orders: Sequence[Order]) -> None:
        with self._sending, suppress(OSError):  # If it has died, the reader finds out.
            self._socket.sendall(frame(orders))

    def close(self) -> None:
        """Tell the supervisor to kill whatever is still running, and wait until it has exited."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        self._reader.join()

    def _read(self) -> None:
        # All reads share one buffer. `recv` would make a new one each time and shrink it, which
        # fragments glibc's heap.
        received, buffer = bytearray(), memoryview(bytearray(_READ_SIZE))
        try:
            with suppress(ConnectionError):
                while size := self._socket.recv_into(buffer):
                    received += buffer[:size]
                    self._handle_reports(list(unframe(received)))
                    if size < _SMALL_READ_BYTES and self._groups:
                        time.sleep(_READ_DELAY_SECONDS)
        finally:
            self._socket.close()
            for group in self._groups.values():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, signal.SIGKILL)
            self.process.wait()
            self._on_death()

    def _handle_reports(self, reports: list[Report]) -> None:
        for report in reports:
            if isinstance(report, Started):
                self._groups[report.order_id] = report.group
            elif isinstance(report, Ended):
                self._groups.pop(report.order_id, None)
        self._on_reports(reports)
