"""An attempt's output on disk: files that are named for the offset at which they begin."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jobs.processes.keeper.folder import OUTPUT_PREFIX


class OutputWriter:
    """Keeps the first half of the cap, and the files that hold the last half."""

    def __init__(self, folder: Path, cap: int) -> None:
        self.size = 0
        self.unwritten: deque[tuple[int, bytes]] = deque()
        self._folder, self._half = folder, cap // 2
        self._start = self._end = 0
        self._earlier: deque[tuple[int, int]] = deque()
        """The start and the end of each file between the first and the current one."""

    def add(self, end_offset: int, data: bytes) -> None:
        self.size = end_offset
        self.unwritten.append((end_offset - len(data), data))

    def write(self) -> None:
        """What a full disk does not take stays in `unwritten`."""
        with suppress(OSError):
            while self.unwritten:
                offset, data = self.unwritten[0]
                written = self._append(offset, data)
                self.unwritten.popleft()
                if written < len(data):
                    self.unwritten.appendleft((offset + written, data[written:]))

    def _append(self, offset: int, data: bytes) -> int:
        if offset != self._end or self._end - self._start >= self._half:
            if self._start:
                self._earlier.append((self._start, self._end))
            self._start = self._end = offset
        while self._earlier and self._earlier[0][1] <= self.size - self._half:
            self._path(self._earlier.popleft()[0]).unlink(missing_ok=True)
        descriptor = os.open(self._path(self._start), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            written = os.write(descriptor, data)
        finally:
            os.close(descriptor)
        self._end += written
        return written

    def _path(self, start: int) -> Path:
        return self._folder / f"{OUTPUT_PREFIX}{start}"


def read_output(folder: Path, *, after: int) -> Iterator[tuple[int, bytes]]:
    """Yield the pieces that come after an offset, each with the offset of its end."""
    suffixes = (path.suffix[1:] for path in folder.glob(f"{OUTPUT_PREFIX}*"))
    for start in sorted(map(int, filter(str.isdecimal, suffixes))):
        # The writer may have removed the file since it was listed.
        with suppress(FileNotFoundError), (folder / f"{OUTPUT_PREFIX}{start}").open("rb") as file:
            file.seek(max(after - start, 0))
            if data := file.read():
                yield start + file.tell(), data
