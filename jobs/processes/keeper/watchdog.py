"""Kills the script when its keeper dies, even if no service is there to notice."""

import subprocess
from contextlib import suppress

# The first line is the script's group. If the pipe closes before a second one, the keeper has died.
_SHELL = 'trap "" TERM INT HUP; read -r group && { read -r _ || kill -s KILL -- "-$group"; }'


class Watchdog:
    def __init__(self, orders: int) -> None:
        """It holds `orders` open too, so the service takes the attempt as over only after it."""
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _SHELL],
            bufsize=0,
            stdin=subprocess.PIPE,
            pass_fds=[orders],
            cwd="/",
            start_new_session=True,
        )

    def watch(self, group: int) -> None:
        self._tell(b"%d\n" % group)

    def dismiss(self) -> None:
        self._tell(b"\n")
        self._process.wait()

    def _tell(self, line: bytes) -> None:
        with suppress(BrokenPipeError):
            if self._process.stdin:
                self._process.stdin.write(line)
