"""Follows the file that JOB_REPORT names, a bounded piece at a time."""

import os
import tempfile
from contextlib import suppress
from typing import NamedTuple

from jobs.processes.protocol import Account, ReportFault
from jobs.processes.supervisor.report_paths import ReportPaths

_NOT_OPEN = -1
_PIECE_BYTES = 32 * 1024
_MOST_BEHIND_BYTES = 256 * 1024
_LARGEST_FILE_BYTES = 64 * 1024 * 1024
_REMEMBERED_BYTES = 256


class NewLines(NamedTuple):
    lines: list[bytes]
    fault: ReportFault | None


class ReportFile:
    """It is read through its descriptor, so a script cannot make us read another file."""

    def __init__(self, paths: ReportPaths, account: Account | None) -> None:
        self._descriptor = _NOT_OPEN
        if account:
            self._descriptor, self.path = tempfile.mkstemp(prefix="jobclock-report-")
            os.fchown(self._descriptor, account.uid, account.gid)
        else:
            self.path = paths.new()
        self._offset = 0
        self._last_read = self._unfinished = b""
        self._is_inside_lost_line = False

    def read(self, *, last: bool = False) -> NewLines | None:
        """With `last`, take all that is left, and empty the file for a warm process's next call."""
        if self._descriptor == _NOT_OPEN and not self._open():
            return None
        size = os.fstat(self._descriptor).st_size
        if not size and not self._offset:
            return None
        fault = None
        if self._was_overwritten():
            self._move_to(0)
            fault = ReportFault.OVERWRITTEN
        if size - self._offset + len(self._unfinished) > _MOST_BEHIND_BYTES:
            self._move_to(max(size - _PIECE_BYTES, self._offset))
            fault = ReportFault.TOO_FAST
        lines = self._next_lines(_MOST_BEHIND_BYTES if last else _PIECE_BYTES)
        if last and not self._is_inside_lost_line:
            lines.append(self._unfinished)
        if last or size > _LARGEST_FILE_BYTES:
            os.ftruncate(self._descriptor, 0)
            self._move_to(0)
            fault = fault if last else ReportFault.TOO_FAST
        return NewLines(lines, fault)

    def close(self) -> None:
        if self._descriptor != _NOT_OPEN:
            os.close(self._descriptor)
            with suppress(OSError):
                os.unlink(self.path)  # noqa: PTH108

    def _open(self) -> bool:
        # The first test is the quicker one, and is all that most scripts ever need.
        if os.access(self.path, os.F_OK) and os.path.isfile(self.path):  # noqa: PTH113
            with suppress(OSError):
                self._descriptor = os.open(self.path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
        return self._descriptor != _NOT_OPEN

    def _was_overwritten(self) -> bool:
        length = len(self._last_read)
        return os.pread(self._descriptor, length, self._offset - length) != self._last_read

    def _move_to(self, offset: int) -> None:
        self._offset, self._is_inside_lost_line = offset, offset > 0
        self._last_read = self._unfinished = b""

    def _next_lines(self, most_bytes: int) -> list[bytes]:
        data = os.pread(self._descriptor, most_bytes, self._offset)
        self._offset += len(data)
        self._last_read = (self._last_read + data)[-_REMEMBERED_BYTES:]
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        if lines and self._is_inside_lost_line:
            self._is_inside_lost_line = False
            del lines[0]
        return lines
