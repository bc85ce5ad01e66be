"""Keeps one service running for as long as any process of an application wants it.

Two locks in the data folder do this, and the kernel drops each with its process:

- Each process that wants the service has a shared lock on USERS. The service ends when it can get
  that lock for itself.
- Whoever gets the lock on CHILD starts the service, and hands the lock over to it.
"""

import fcntl
import hashlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from jobclock.definitions import is_only_imported
from jobclock.errors import JobclockError, UnavailableError, message
from jobclock.home import data_folder, unusable_folder
from jobclock.service_link import ServiceLink

USERS = "application.lock"
CHILD = "application-service.lock"
LEFT = b"1"
"""USERS begins with this if a process has left on purpose, and none has joined since."""
FOLDER_IS_TAKEN = 75
"""The service's exit code if another one has the database."""

_START_SECONDS = 120
_BETWEEN_STARTS_SECONDS = 5
_LOOK_SECONDS = 0.05
_WATCH_SECONDS = 0.5

# A fork would copy a lock that is only being tried, and the copy would never let it go.
_trying = threading.Lock()
os.register_at_fork(
    before=_trying.acquire, after_in_parent=_trying.release, after_in_child=_trying.release
)


class Running:
    def __init__(self, link: ServiceLink | None, sync: Callable[[], object]) -> None:
        self._link, self._sync = link, sync
        self._users: int | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._leaving = threading.Event()
        self._watcher: threading.Thread | None = None

    def __enter__(self) -> Self:
        if is_only_imported():
            raise JobclockError(
                message(
                    "running_on_import",
                    "A job's process imports this module, so app.running() must not stand at its "
                    'top. Put it under: if __name__ == "__main__":',
                )
            )
        try:
            if self._link and not self._link.given_url:
                self._join(self._link)
            self._sync()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        """The last process to leave waits until the service has ended."""
        if self._users is None or self._link is None:
            return
        self._leaving.set()
        if self._watcher:
            self._watcher.join()
        self._link.open_blocks.discard(self)
        os.pwrite(self._users, LEFT, 0)
        os.close(self._users)
        self._users = None
        while self._is_locked(CHILD) and not self._has_other_users():
            time.sleep(_LOOK_SECONDS)
        if self._child and not self._is_locked(CHILD):
            self._child.wait()

    async def __aenter__(self) -> Self:
        import asyncio

        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        await asyncio.to_thread(self.__exit__)

    def _join(self, link: ServiceLink) -> None:
        self._folder = data_folder()
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._users = self._open(USERS)
        except OSError as error:
            raise unusable_folder(error) from error
        self._let_an_outdated_service_end(self._users)
        fcntl.flock(self._users, fcntl.LOCK_SH)  # This waits for a service that is shutting down.
        os.ftruncate(self._users, 0)
        self._wait_for_service(link)
        link.open_blocks.add(self)
        # Somebody else's service is theirs to restart. Ours would be in its way.
        if self._is_locked(CHILD):
            self._leaving.clear()
            self._watcher = threading.Thread(target=self._watch, name="jobclock", daemon=True)
            self._watcher.start()

    def _let_an_outdated_service_end(self, users: int) -> None:
        """One that only waits for a successor must not give a new deploy its old variables."""
        while (
            self._is_locked(CHILD)
            and (self._folder / CHILD).read_text() not in ("", _surroundings())
            and not self._has_other_users()
        ):
            os.pwrite(users, LEFT, 0)
            time.sleep(_WATCH_SECONDS)

    def _wait_for_service(self, link: ServiceLink) -> None:
        deadline, self._child = time.monotonic() + _START_SECONDS, None
        while not link.answers():
            code = self._child and self._child.poll()
            if code not in (None, FOLDER_IS_TAKEN) or time.monotonic() > deadline:
                raise UnavailableError(
                    message(
                        "service_did_not_start",
                        "The service for the data folder {path} did not start. Its log on "
                        "standard error says why.",
                        path=self._folder,
                    )
                )
            if self._child is None:
                self._start_unless_running()
            time.sleep(_LOOK_SECONDS)

    def _watch(self) -> None:
        pause = _WATCH_SECONDS
        while not self._leaving.wait(pause):
            if self._child:
                self._child.poll()  # Otherwise a dead one would stay as a zombie.
            # A service that cannot start must not be started again and again at full speed.
            pause = _BETWEEN_STARTS_SECONDS if self._start_unless_running() else _WATCH_SECONDS

    def _start_unless_running(self) -> bool:
        with self._tried(CHILD, fcntl.LOCK_EX) as lock:
            if lock is not None:
                os.pwrite(lock, _surroundings().encode(), 0)
                self._child = subprocess.Popen(
                    [sys.executable, "-P", "-m", "jobclock.child_service", str(lock)],
                    env={"JOBCLOCK_PORT": "0", **os.environ, "JOBCLOCK_HOME": str(self._folder)},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[lock],
                    start_new_session=True,  # A signal for this worker must not end it for all.
                )
            return lock is not None

    def _is_locked(self, name: str) -> bool:
        with self._tried(name, fcntl.LOCK_SH) as lock:
            return lock is None

    def _has_other_users(self) -> bool:
        """If the service has the lock for itself, a shared one is refused too."""
        with self._tried(USERS, fcntl.LOCK_EX) as lock:
            if lock is not None:
                return False
        return not self._is_locked(USERS)

    @contextmanager
    def _tried(self, name: str, kind: int) -> Iterator[int | None]:
        """Give the descriptor that has the lock, or None if it is refused."""
        with _trying:
            descriptor = self._open(name)
            try:
                yield descriptor if try_lock(descriptor, kind) else None
            finally:
                os.close(descriptor)

    def _open(self, name: str) -> int:
        return os.open(self._folder / name, os.O_RDWR | os.O_CREAT, 0o600)


def _surroundings() -> str:
    """Return a digest of what a service keeps from its start: its variables and its own code."""
    facts = sys.executable, Path(__file__).stat().st_mtime, sorted(os.environ.items())
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
