"""Installs a release from this repository's history, into an environment of its own."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Release(NamedTuple):
    version: str
    commit: str
    format: str
    """The number of its last migration."""

    @property
    def folder(self):
        return ROOT / ".releases" / self.version

    @property
    def python(self):
        return self.folder / "bin" / "python"

    def is_in_history(self):
        try:
            _run("git", "cat-file", "-e", f"{self.commit}^{{commit}}", cwd=ROOT)
        except (AssertionError, FileNotFoundError):
            return False
        return True

    def install(self):
        """It gets dependencies of its own, since a later release may drop one."""
        self.folder.parent.mkdir(exist_ok=True)
        installed = self.folder / f"installed-{self.commit}"
        # Several test processes may get here at once.
        with (self.folder.parent / "lock").open("w") as lock, TemporaryDirectory() as scratch:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if installed.exists() and self.python.exists():
                return
            _run("git", "archive", f"--output={scratch}/source.tar", self.commit, cwd=ROOT)
            _run("tar", "-xf", "source.tar", cwd=scratch)
            _run(sys.executable, "-m", "venv", "--clear", self.folder, cwd=scratch)
            _run(self.python, "-m", "pip", "install", "--quiet", ".[postgres]", cwd=scratch)
            installed.touch()

    def evaluate(self, code, *, cwd):
        """What this code prints when the release's Python runs it."""
        return _run(self.python, "-c", code, cwd=cwd)


RELEASES = [Release("0.1.0", "7681060b3c52dd2e39445c5838fd554a8a562560", "0001")]


def _run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
