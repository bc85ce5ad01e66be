"""Starts one process in a group of its own."""

import errno
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from jobs.processes.protocol import Launch, NotStarted, StartOrder
from jobs.processes.supervisor.input_files import InputFiles
from jobs.processes.supervisor.report_file import ReportFile
from jobs.processes.supervisor.report_paths import ReportPaths

_SOCKET_VARIABLE = "JOBCLOCK_CALL_SOCKET"


class Process(NamedTuple):
    pid: int
    """The id of the process, which is also the id of its group."""
    output: int
    """A pipe with both standard output and standard error, so that they stay in order."""
    call_socket: socket.socket | None
    folder: str | None
    report_file: ReportFile | None
    input_files: InputFiles | None


def spawn(order: StartOrder, report_paths: ReportPaths) -> Process:
    launch, with_socket = order.launch, order.call is not None
    argv, env, account = list(launch.argv), dict(launch.env), launch.account
    with ExitStack() as theirs, ExitStack() as on_failure:
        output, their_output = os.pipe()
        on_failure.callback(os.close, output)
        theirs.callback(os.close, their_output)
        _let_any_user_reopen(their_output, 0o622)

        call_socket, inherited = None, []
        if with_socket:
            call_socket, their_socket = socket.socketpair()
            on_failure.enter_context(call_socket)
            inherited.append(theirs.enter_context(their_socket).fileno())
            env[_SOCKET_VARIABLE] = str(their_socket.fileno())

        report_file = None
        with suppress(OSError):  # A command must still run where no file can be made.
            report_file = ReportFile(report_paths, account)
            on_failure.callback(report_file.close)
            env.setdefault("JOB_REPORT", report_file.path)
            if with_socket:  # The job's own env may give JOB_REPORT another meaning.
                env["JOBCLOCK_REPORT"] = report_file.path

        input_files = None
        if launch.input_variables:
            input_files = InputFiles(account)
            on_failure.callback(input_files.remove)
            input_files.write(order.inputs)
            env |= {name: str(input_files.path_for(name)) for name in launch.input_variables}

        folder = None
        if launch.source:
            folder = tempfile.mkdtemp(prefix="jobclock-")
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            name, text = launch.source
            script = Path(folder, name)
            script.write_text(text, encoding="utf-8")
            if text.startswith("#!"):  # It may start itself again, as in `exec flock lock "$0"`.
                script.chmod(0o700)
            argv.append(str(script))
            if account:
                os.chown(script, account.uid, account.gid)
                os.chown(folder, account.uid, account.gid)

        stdin: IO[bytes] | int = subprocess.DEVNULL
        if launch.stdin is not None:
            # The input is a file, since a pipe would block us if the script did not read it.
            stdin = theirs.enter_context(tempfile.TemporaryFile())
            stdin.write(launch.stdin.encode())
            stdin.seek(0)
            _let_any_user_reopen(stdin.fileno(), 0o644)

        with _workdir_errors(launch):
            process = subprocess.Popen(
                argv,
                stdin=stdin,
                stdout=their_output,
                stderr=their_output,
                pass_fds=inherited,
                cwd="/" if _enters_as_user(launch) else launch.workdir,
                env=env,
                start_new_session=True,
                user=account and account.uid,
                group=account and account.gid,
                extra_groups=account and account.groups,
                preexec_fn=partial(_prepare, launch)
                if launch.nice or _enters_as_user(launch)
                else None,
            )
        # This keeps Popen from reaping the process. The loop does that with wait4, which also gives
        # the CPU time and memory.
        process.returncode = 0
        on_failure.pop_all()
    os.set_blocking(output, False)
    return Process(process.pid, output, call_socket, folder, report_file, input_files)


def why_not_started(order: StartOrder, error: Exception) -> NotStarted:
    path, cause = getattr(error, "filename", None), getattr(error, "strerror", None)
    path = path and _whole_path(str(path), order.launch)
    return NotStarted(order.order_id, path, cause or str(error))


def _enters_as_user(launch: Launch) -> bool:
    """Popen enters the folder as root, which would let a team into one below another's home."""
    return bool(launch.team and launch.account)


def _prepare(launch: Launch) -> None:
    os.nice(launch.nice)
    if _enters_as_user(launch):
        os.chdir(launch.workdir or "/")


@contextmanager
def _workdir_errors(launch: Launch) -> Iterator[None]:
    try:
        yield
    except subprocess.SubprocessError:  # Popen does not pass on what `_prepare` raised.
        code = errno.EACCES if os.path.exists(launch.workdir or "/") else errno.ENOENT  # noqa: PTH110
        raise OSError(code, os.strerror(code), launch.workdir) from None


def _whole_path(path: str, launch: Launch) -> str:
    """Say where a folder or program that `spawn` could not use was looked for."""
    with suppress(OSError):  # The service's own folder may have been removed.
        if path == launch.workdir:
            return str(Path(path).absolute())
        if "/" in path:  # A program without a slash is looked for on the PATH.
            return str(Path(launch.workdir or "", path).absolute())
    return path


def _let_any_user_reopen(descriptor: int, mode: int) -> None:
    """Linux opens /dev/stdout and its like anew, and checks the mode against the script's user.

    The file has no name, so other users still cannot reach it.
    """
    if sys.platform == "linux":
        os.fchmod(descriptor, mode)
