"""Paths for JOB_REPORT. To make a file for each script would slow the many that never report."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from itertools import count


class ReportPaths:
    """Names files in a private folder, which a script of our own user makes by appending."""

    def __init__(self) -> None:
        self._folder: tuple[str, int] | None = None
        self._numbers = count(1)

    def new(self) -> str:
        if self._folder is None or not _is_still_there(*self._folder):
            self.close()
            path = tempfile.mkdtemp(prefix="jobclock-reports-")
            self._folder = path, os.open(path, os.O_RDONLY)
            fcntl.flock(self._folder[1], fcntl.LOCK_SH)  # systemd-tmpfiles spares a locked folder.
        return f"{self._folder[0]}/{next(self._numbers)}"

    def close(self) -> None:
        if self._folder:
            (path, descriptor), self._folder = self._folder, None
            if _is_still_there(path, descriptor):
                shutil.rmtree(path, ignore_errors=True)
            os.close(descriptor)


def _is_still_there(path: str, descriptor: int) -> bool:
    """Once someone has removed the folder, another user can make one of the same name."""
    with suppress(OSError):
        return os.path.samestat(os.lstat(path), os.fstat(descriptor))
    return False
