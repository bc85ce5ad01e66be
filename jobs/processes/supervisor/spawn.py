"""Starts one process in a group of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from jobs.processes.protocol import Launch

CHANNEL_VARIABLE = "JOBCLOCK_CHANNEL"


class Process(NamedTuple):
    pid: int
    """Also the id of its group."""
    output: int
    """A pipe with both standard output and standard error, so that they stay in order."""
    channel: socket.socket | None
    folder: str | None


def spawn(launch: Launch, *, with_channel: bool) -> Process:
    argv, env, account = list(launch.argv), dict(launch.env), launch.account
    with ExitStack() as theirs, ExitStack() as on_failure:
        output, their_output = os.pipe()
        on_failure.callback(os.close, output)
        theirs.callback(os.close, their_output)

        channel, inherited = None, []
        if with_channel:
            channel, their_channel = socket.socketpair()
            on_failure.enter_context(channel)
            inherited.append(theirs.enter_context(their_channel).fileno())
            env[CHANNEL_VARIABLE] = str(their_channel.fileno())

        folder = None
        if launch.source:
            folder = tempfile.mkdtemp(prefix="jobclock-")
            on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
            name, text = launch.source
            script = Path(folder, name)
            script.write_text(text, encoding="utf-8")
            argv.append(str(script))
            if account:
                os.chown(script, account.uid, account.gid)
                os.chown(folder, account.uid, account.gid)

        stdin: IO[bytes] | int = subprocess.DEVNULL
        if launch.stdin is not None:
            # A file, since a pipe would block us on a script that does not read it.
            stdin = theirs.enter_context(tempfile.TemporaryFile())
            stdin.write(launch.stdin.encode())
            stdin.seek(0)

        process = subprocess.Popen(
            argv,
            stdin=stdin,
            stdout=their_output,
            stderr=their_output,
            pass_fds=inherited,
            cwd=launch.workdir,
            env=env,
            start_new_session=True,
            user=account and account.uid,
            group=account and account.gid,
            extra_groups=account and account.groups,
        )
        process.returncode = 0  # Keeps Popen from reaping it: wait4 also tells us its usage.
        on_failure.pop_all()
    os.set_blocking(output, False)
    return Process(process.pid, output, channel, folder)
