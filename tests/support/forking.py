"""Starts Python programs by forking a process that has the slow imports behind it.

Each is a real process, with its own id, signals, environment and folder. Only the time for the
imports is saved. A test about imports, memory or the interpreter's own start uses `subprocess`.
"""

import multiprocessing
import os
import runpy
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "tests.support.preloaded"])
# An exit code can be read only once, and starting a process reads those of all others.
_exit_codes = threading.Lock()


class ForkedProcess:
    """Stands in for `subprocess.Popen([python, *arguments])`, as far as the tests use that.

    The arguments begin with `-m` or with a script's path. The three streams are paths of files.
    """

    def __init__(self, arguments, *, env, cwd, stdout, stderr, stdin=os.devnull):
        for path in (stdout, stderr):
            Path(path).touch()
        command = (list(map(str, arguments)), dict(env), cwd, (stdin, stdout, stderr))
        self._process = _context.Process(target=_run_python, args=command, daemon=True)
        with _exit_codes:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _exit_codes:
            return self._process.exitcode

    def wait(self):
        while (code := self.poll()) is None:
            wait([self._process.sentinel])
        return code

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_jobclock(*arguments, stdin=None, env=os.environ, cwd=None):
    """Run a command to its end, and return its exit code and what it wrote."""
    with TemporaryDirectory() as folder:
        files = {name: Path(folder, name) for name in ("stdin", "stdout", "stderr")}
        files["stdin"].write_text(stdin or "", "utf-8")
        command = ["-m", "jobs", *arguments]
        process = ForkedProcess(command, env=env, cwd=cwd or Path.cwd(), **files)
        try:
            code = process.wait()
        finally:
            process.kill()
        written = (files[name].read_text("utf-8") for name in ("stdout", "stderr"))
        return CompletedProcess(arguments, code, *written)


def _run_python(arguments, env, cwd, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.path[:0] = filter(None, [os.fspath(cwd), *env.get("PYTHONPATH", "").split(os.pathsep)])
    for number, path in enumerate(streams):
        opened = os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY)
        os.dup2(opened, number)
        os.close(opened)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")
