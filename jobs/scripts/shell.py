"""`script_type: shell`: a command or script, as cron would run it."""

from jobs.model.definition import JobDefinition
from jobs.scripts.program import Program, SourceFile

_LONGEST_ARGUMENT = 100_000  # Linux refuses one of 128 KiB.


def program(job: JobDefinition) -> Program:
    shell = job.env.get("SHELL") or "/bin/sh"
    if len(job.script.encode()) > _LONGEST_ARGUMENT:
        return Program([shell], SourceFile("script.sh", job.script))
    return Program([shell, "-c", job.script])
