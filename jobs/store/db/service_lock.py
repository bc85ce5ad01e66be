"""Keeps a second service off an SQLite database."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from jobs.errors import SetupError
from jobs.messages import message
from jobs.store.db.database import Database, unavailable


@contextmanager
def sole_service(database: Database) -> Iterator[None]:
    """The kernel drops the lock with its process, so a file left by a crash stops nothing."""
    if database.file is None:
        yield
        return
    file = database.file.resolve()
    try:
        # The lock has its own file, since closing a handle on the database drops SQLite's locks.
        lock = file.with_name(f"{file.name}.lock").open("a")
    except OSError as error:
        raise unavailable(f"{file}: {error.strerror}") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                message(
                    "database_in_use",
                    "Another jobclock service is using {path}. SQLite serves one; for several, "
                    "use PostgreSQL.",
                    path=str(file),
                )
            ) from None
        yield
