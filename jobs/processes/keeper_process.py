"""The service's end of a keeper: it makes or finds the attempt's folder, and sends orders."""

import errno
import fcntl
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self

from jobs.processes.keeper.folder import (
    FORMAT,
    IDENTITY,
    KILL,
    LEASE,
    ORDERS,
    RESULT,
    STOP,
    Assignment,
    known_fields,
)
from jobs.processes.small_python import start_small_python

_RESULT_BYTES = 256 * 1024
_BEING_MADE_SECONDS = 60


class Identity(NamedTuple):
    """Which attempt a folder is about."""

    attempt_id: int
    claim: str
    node: str


class KeeperProcess:
    """While this exists, it has the folder locked, so only one service looks after an attempt."""

    def __init__(self, folder: Path) -> None:
        """Raise BlockingIOError if another service has the folder."""
        self.folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self._sending = threading.Lock()
        self._orders: int | None = None
        with ExitStack() as opened:
            lock = os.open(folder, os.O_RDONLY)
            opened.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._opened = opened.pop_all()

    @classmethod
    def start(cls, parent: Path, identity: Identity, assignment: Assignment) -> Self:
        """If this raises OSError, the script has not started."""
        parent.mkdir(mode=0o700, exist_ok=True)
        with ExitStack() as on_failure:
            folder = Path(tempfile.mkdtemp(prefix=f"{identity.attempt_id}-", dir=parent))
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            keeper = cls(folder)
            on_failure.callback(keeper.close)
            (folder / RESULT).write_bytes(b" " * _RESULT_BYTES)
            (folder / IDENTITY).write_text(json.dumps({"format": FORMAT, **identity._asdict()}))
            os.mkfifo(folder / ORDERS, 0o600)
            keeper._spawn(assignment)
            on_failure.pop_all()
        return keeper

    @classmethod
    def unattended(cls, parent: Path) -> Iterator[tuple[Self, Identity]]:
        """Yield the keepers that no service looks after. The caller closes each."""
        for folder in sorted(parent.glob("*/")):
            with suppress(BlockingIOError, FileNotFoundError), ExitStack() as unless_yielded:
                identity = _identity_in(folder)
                if identity or folder.stat().st_mtime < time.time() - _BEING_MADE_SECONDS:
                    keeper = cls(folder)
                    unless_yielded.callback(keeper.close)
                    keeper._connect()
                    if identity:
                        unless_yielded.pop_all()
                        yield keeper, identity
                    elif keeper._orders is None:
                        keeper.remove_folder()

    def tell_lease(self, lease_end: float) -> bool:
        """Show that a service is there, and return whether the keeper still is."""
        return self._send(f"{LEASE} {lease_end}")

    def stop(self, *, at_once: bool = False) -> bool:
        """Return whether the keeper is still there."""
        return self._send(KILL if at_once else STOP)

    def remove_folder(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def close(self) -> None:
        """Leave the keeper to itself, and its folder to the next service."""
        with self._sending:
            self._orders = None
            self._opened.close()
        if self._process:
            # A keeper can outlast its attempt, for the sake of `keep_children`.
            threading.Thread(target=self._process.wait, name="keeper", daemon=True).start()

    def _spawn(self, assignment: Assignment) -> None:
        theirs = os.open(self.folder / ORDERS, os.O_RDWR | os.O_NONBLOCK)
        try:
            self._connect()
            self._process = start_small_python(
                "jobs.processes.keeper.loop",
                *(self.folder, theirs),
                descriptor=theirs,
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # Whoever reads the service's log waits for its end.
            )
        finally:
            os.close(theirs)
        if pipe := self._process.stdin:
            with suppress(BrokenPipeError), pipe:
                pipe.write(assignment.encode())

    def _connect(self) -> None:
        """The named pipe has a reader for exactly as long as the keeper works on the attempt."""
        try:
            self._orders = os.open(self.folder / ORDERS, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno not in (errno.ENXIO, errno.ENOENT):
                raise
        else:
            self._opened.callback(os.close, self._orders)

    def _send(self, order: str) -> bool:
        with self._sending:
            if self._orders is None:
                return False
            try:
                os.write(self._orders, f"{order}\n".encode())
            except BlockingIOError:
                pass  # Every order is repeated.
            except BrokenPipeError:
                return False
        return True


def _identity_in(folder: Path) -> Identity | None:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError, KeyError):
        data = json.loads((folder / IDENTITY).read_bytes())
        identity = Identity(**known_fields(Identity, data))
        if data["format"] <= FORMAT and list(map(type, identity)) == [int, str, str]:
            return identity
    return None
