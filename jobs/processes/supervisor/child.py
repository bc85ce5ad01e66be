"""One process group, and the attempt that it is working on."""

import math
import os
import resource
import selectors
import shutil
import signal
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from jobs.processes.protocol import Ended, Printed, Report, Started, StartOrder
from jobs.processes.supervisor.buffered_socket import BufferedSocket, read_some
from jobs.processes.supervisor.capture import CappedOutput, Masker
from jobs.processes.supervisor.report_paths import ReportPaths
from jobs.processes.supervisor.reporting import Reporting
from jobs.processes.supervisor.spawn import spawn

TICK_SECONDS = 0.05

_LARGEST_PIPE_READS = 17  # A pipe holds 1 MiB at most, so this many reads empty it.
_LONGEST_REPLY = 65536
_FLUSH_SECONDS = 0.2
_FLOODED_FLUSH_SECONDS = 1.0
_IDLE_SECONDS = 600
_UNKILLABLE_SECONDS = 5
# After a script has exited, a child may be about to leave the group, as with `setsid -f`, or to
# finish, as `tee` does.
_WAIT_FOR_CHILDREN_SECONDS = 0.5
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
# A warm worker's reply starts with this if the worker can take another call.
_REUSABLE = b'{"reusable": true'


class _Output(NamedTuple):
    masker: Masker
    capped: CappedOutput


class _Attempt:
    def __init__(self, order: StartOrder) -> None:
        self.order = order
        self.began_at = time.time()
        self.deadline = time.monotonic() + (order.timeout or math.inf)
        self.flush_at = 0.0
        self.timed_out = False
        self.ended_children = False
        self.output: _Output | None = None
        """It is made when the script first prints, since many scripts never do."""
        self.reporting: Reporting | None = None
        self.out_of_memory = False
        self.sampled_bytes = 0


class Child:
    def __init__(
        self,
        order: StartOrder,
        selector: selectors.BaseSelector,
        report: Callable[[Report], None],
        on_idle: Callable[["Child"], None],
        output_cap: int,
        report_paths: ReportPaths,
    ) -> None:
        self.launch = order.launch
        self.attempt: _Attempt | None = None
        self.gone = False
        self._selector, self._report, self._on_idle = selector, report, on_idle
        self._output_cap = output_cap
        self._idle_since = math.inf
        self._stop_children_at = math.inf
        self._kill_at: float | None = None
        self._exit: tuple[int, resource.struct_rusage] | None = None

        self._process = spawn(order, report_paths)
        self.pid = self._process.pid
        self.output_open = True
        selector.register(self._process.output, selectors.EVENT_READ, self._read_output)
        self._call_socket = None
        if self._process.call_socket:
            self._call_socket = BufferedSocket(
                self._process.call_socket, selector, self._read_reply
            )
        self._begin(order)

    @property
    def reusable(self) -> bool:
        return self._exit is None and self._kill_at is None

    def take_call(self, order: StartOrder) -> None:
        """Give a warm process its next call. After an OSError, it has not been given it."""
        if self._process.input_files:
            self._process.input_files.write(order.inputs)
        self._begin(order)

    def _begin(self, order: StartOrder) -> None:
        self.attempt = _Attempt(order)
        self._report(Started(order.order_id, self.pid, self.attempt.began_at))
        if order.first_note:
            self._add_output(self.attempt, f"[jobclock] {order.first_note}\n".encode())
        if self._call_socket and order.call:
            self._call_socket.send(order.call)

    def stop(self, *, at_once: bool = False) -> None:
        """Send TERM to the group now, and KILL when the grace is over."""
        if at_once or self.attempt is None:
            self._kill_at = time.monotonic()
            self._signal(signal.SIGKILL)
        elif self._kill_at is None:
            self._kill_at = time.monotonic() + self.attempt.order.grace
            self._signal(signal.SIGTERM)
            self._signal(signal.SIGCONT)  # A suspended process would never see the TERM.

    def end_for_its_memory(self, used: int) -> None:
        """It gets no grace, in which it could only grow."""
        if self.attempt:
            self.attempt.out_of_memory |= self._kill_at is None
            self.attempt.sampled_bytes = max(self.attempt.sampled_bytes, used)
            self.stop(at_once=True)

    def exited(self, status: int, usage: resource.struct_rusage) -> None:
        self._exit = os.waitstatus_to_exitcode(status), usage
        keep = self.attempt and self.attempt.order.keep_children and self._kill_at is None
        if keep or not self._signal(0):
            self._close()
        elif self.attempt:
            self._stop_children_at = time.monotonic() + _WAIT_FOR_CHILDREN_SECONDS
        else:
            self.stop()

    def tick(self, now: float, *, may_flush: bool) -> None:
        attempt = self.attempt
        if self._kill_at is not None:
            alive = self._signal(signal.SIGKILL if now >= self._kill_at else 0)
            if self._exit and (not alive or now > self._kill_at + _UNKILLABLE_SECONDS):
                self._close()
                return
        elif attempt and self._exit:
            if not self._signal(0):
                self._close()
                return
            if now >= self._stop_children_at:
                attempt.ended_children = True
                self.stop()
        elif attempt and now >= attempt.deadline:
            attempt.timed_out = True
            self.stop()
        elif not attempt and now > self._idle_since + _IDLE_SECONDS:
            self.stop()
        reporting = attempt and self._read_report_file(attempt)
        if reporting and may_flush and (report := reporting.report_if_due(now)):
            self._report(report)
        if attempt and attempt.output and may_flush and now >= attempt.flush_at:
            flooded = attempt.output.capped.size > self._output_cap
            attempt.flush_at = now + (_FLOODED_FLUSH_SECONDS if flooded else _FLUSH_SECONDS)
            self._flush(attempt.order.order_id, attempt.output)

    def close_output(self) -> None:
        if self.output_open:
            self.output_open = False
            self._selector.unregister(self._process.output)
            os.close(self._process.output)

    def destroy(self) -> None:
        self._signal(signal.SIGKILL)
        self._remove_files()

    def _signal(self, number: int) -> bool:
        """Signal the group, and return whether it still had a member."""
        try:
            os.killpg(self.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _read_output(self) -> bool:
        """Read once from the pipe, and return whether there may be more.

        Output is dropped while there is no attempt, as when a kept child prints.
        """
        if not self.output_open:
            return False
        try:
            data = read_some(self._process.output)
        except BlockingIOError:
            return False
        if not data:
            self.close_output()
        elif self.attempt:
            self._add_output(self.attempt, data)
        return bool(data)

    def _add_output(self, attempt: _Attempt, data: bytes) -> None:
        if attempt.order.keep_output:
            if attempt.output is None:
                masker = Masker(attempt.order.secrets)
                attempt.output = _Output(masker, CappedOutput(self._output_cap))
            attempt.output.capped.add(attempt.output.masker.feed(data))

    def _read_report_file(self, attempt: _Attempt, *, last: bool = False) -> Reporting | None:
        if (file := self._process.report_file) and (new := file.read(last=last)):
            attempt.reporting = attempt.reporting or Reporting(attempt.order)
            if notes := attempt.reporting.add(new):
                self._add_output(attempt, notes)
        return attempt.reporting

    def _read_reply(self) -> None:
        if self._call_socket is None:
            return
        reply = self._call_socket.received
        del reply[_LONGEST_REPLY:]
        if not (reply.startswith(_REUSABLE) and reply.endswith(b"\n")):
            return
        if self.attempt is None:  # The job's own code wrote it, so no later reply can be trusted.
            self.stop()
        elif self.reusable:
            self._end_attempt()
            self._idle_since = time.monotonic()
            self._on_idle(self)
        else:
            self._call_socket.close()  # It has handled our TERM, and would wait for another call.

    def _flush(self, order_id: int, output: _Output) -> None:
        for end_offset, data in output.capped.take():
            self._report(Printed(order_id, end_offset, data))

    def _end_attempt(self) -> None:
        attempt = self.attempt
        if attempt is None:
            return
        for _ in range(_LARGEST_PIPE_READS):
            if not self._read_output():
                break
        reporting = self._read_report_file(attempt, last=True)
        if attempt.output:
            attempt.output.capped.add(attempt.output.masker.feed(b"", last=True))
            self._flush(attempt.order.order_id, attempt.output)
        reply = b""
        if self._call_socket:
            reply = bytes(self._call_socket.received)
            self._call_socket.received.clear()
        ended = Ended(
            attempt.order.order_id, attempt.began_at, time.time(), attempt.timed_out, reply
        )
        if reporting:
            ended = ended._replace(last_report=reporting.last_report())
        if self._exit:
            exit_code, usage = self._exit
            # The kernel counts only the children that the script waited for, and a kill leaves it
            # no time for that.
            ended = ended._replace(
                exit_code=exit_code,
                cpu_seconds=None if attempt.out_of_memory else usage.ru_utime + usage.ru_stime,
                max_rss_bytes=max(usage.ru_maxrss * _RSS_UNIT, attempt.sampled_bytes),
                ended_children=attempt.ended_children,
                out_of_memory=attempt.out_of_memory,
            )
        self.attempt = None
        self._report(ended)

    def _close(self) -> None:
        if self._call_socket:
            self._call_socket.receive()
            self._call_socket.close()
        self._end_attempt()
        self._remove_files()
        self.gone = True

    def _remove_files(self) -> None:
        if self._process.report_file:
            self._process.report_file.close()
        if self._process.input_files:
            self._process.input_files.remove()
        if self._process.folder:
            shutil.rmtree(self._process.folder, ignore_errors=True)
