"""`script_type: shell` runs a command or a script, as cron would."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jobs.scripts.program import Program, SourceFile
from jobs.scripts.script_type import BuiltInType

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition

_LONGEST_ARGUMENT = 100_000  # Linux refuses an argument of 128 KiB.


def program(job: JobDefinition) -> Program:
    shell = job.env.get("SHELL") or "/bin/sh"
    if len(job.script.encode()) > _LONGEST_ARGUMENT:
        return Program([shell], SourceFile("script.sh", job.script))
    return Program([shell, "-c", job.script])


TYPE = BuiltInType(program)
