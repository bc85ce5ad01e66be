"""Starts the supervisor or a keeper: a Python with only the standard library and our own code."""

import os
import subprocess
import sys
from pathlib import Path

import jobs

# The three modules are kept out because `shutil` would load them, at 0.6 MB for each keeper.
_CODE = (
    "import sys; sys.path.append(sys.argv[1]); sys.modules.update(bz2=None, lzma=None, zlib=None); "
    "from {} import main; main(*sys.argv[2:])"
)


def start_small_python(
    module: str, *arguments: object, descriptor: int, stdin: int, stderr: int | None = None
) -> "subprocess.Popen[bytes]":
    """Call the module's `main` with the arguments as text. The process inherits `descriptor`."""
    words = map(str, (Path(jobs.__file__).parent.parent, *arguments))
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-X", "utf8", "-c", _CODE.format(module), *words],
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        pass_fds=[descriptor],
        env={name: text for name, text in os.environ.items() if not name.startswith("JOBCLOCK_")},
        start_new_session=True,  # It must outlive a KILL to the service's group.
    )
