"""The variables that every test, and every process that it starts, runs with."""

import os
import shutil
import sys
import tempfile

_IN_MEMORY = "/dev/shm"
_ROOM_NEEDED = 2 * 1024**3


def prepare_environment():
    # The tests read English messages, and must not see the developer's own service.
    for name in [name for name in os.environ if name.startswith("JOBCLOCK_")]:
        del os.environ[name]
    os.environ["LANGUAGE"] = "en"

    # Each of hundreds of processes would compile everything again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False

    # Each HTTP client would parse a whole file of certificates. A folder is read only on demand.
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ.setdefault("SSL_CERT_DIR", "/etc/ssl/certs")

    # SQLite syncs every commit, which costs nothing in memory.
    if "TMPDIR" not in os.environ and _can_hold_the_tests(_IN_MEMORY):
        os.environ["TMPDIR"] = tempfile.tempdir = _IN_MEMORY


def _can_hold_the_tests(folder):
    """A container's /dev/shm is often small, and forbids running the programs in it."""
    return (
        os.access(folder, os.W_OK)
        and shutil.disk_usage(folder).free > _ROOM_NEEDED
        and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    )
