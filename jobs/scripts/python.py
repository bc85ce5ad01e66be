"""`script_type: python` runs source text, and `callable` calls a function."""

import sys

from jobs.model.definition import JobDefinition
from jobs.scripts.program import Call, Program, SourceFile, calling


def source_program(job: JobDefinition) -> Program:
    return Program(
        [job.python or sys.executable, "-u"],
        SourceFile("jobclock_script.py", job.script),
        env={"PYTHONPATH": "."},  # Modules in `workdir` can be imported, as with `python -c`.
    )


def callable_program(job: JobDefinition) -> Program:
    call = Call(job.script.strip(), job.args, job.kwargs)
    return calling(call, python=job.python, setup=job.setup)
