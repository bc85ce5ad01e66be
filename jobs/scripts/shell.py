"""`script_type: shell` runs a command as cron would, or a script as its `#!` line says."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jobs.messages import Message, excerpt, message
from jobs.scripts.program import Program, SourceFile
from jobs.scripts.script_type import BuiltInType
from jobs.scripts.shebang import program_name, read_shebang
from jobs.scripts.windows_text import BYTE_ORDER_MARK, as_unix_text

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition

_DEFAULT_SHELL = "/bin/sh"
_LONGEST_ARGUMENT = 100_000  # Linux refuses an argument of 128 KiB.


def program(job: JobDefinition) -> Program:
    script, shell = as_unix_text(job.script), job.env.get("SHELL")
    shebang = read_shebang(script)
    if shebang and (not shell or program_name(shell) == shebang.name):
        argv = [shell, *shebang.options] if shell else shebang.argv
        # A line that names the job's shell anyway changes nothing, so the start costs no file.
        if argv != [shell or _DEFAULT_SHELL]:
            # Only shells know -c, and under it bash leaves BASH_SOURCE empty.
            return Program(argv, SourceFile("script", script.lstrip()))
    shell = shell or _DEFAULT_SHELL
    if len(script.encode()) > _LONGEST_ARGUMENT:
        return Program([shell], SourceFile("script.sh", script))
    return Program([shell, "-c", script])


def warnings(job: JobDefinition) -> Iterator[Message]:
    script, shell = job.script.removeprefix(BYTE_ORDER_MARK).lstrip(), job.env.get("SHELL")
    if not script.startswith("#!"):
        return
    shebang = read_shebang(script)
    if shebang is None:
        yield message(
            "shebang_without_path",
            "The #! line is ignored, so {shell} runs the script. Give the interpreter's whole "
            "path, like #!/bin/bash.",
            shell=excerpt(shell or _DEFAULT_SHELL),
        )
    elif shell and program_name(shell) != shebang.name:
        yield message(
            "shell_overrides_shebang",
            "The #! line names {interpreter}, but {shell} runs the script, since the job sets "
            "SHELL. Remove one of the two.",
            interpreter=excerpt(shebang.name),
            shell=excerpt(shell),
        )


TYPE = BuiltInType(program, warnings=warnings)
