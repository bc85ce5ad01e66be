"""`script_type: python` runs Python source text."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from jobs.scripts.program import Program, SourceFile
from jobs.scripts.script_type import BuiltInType

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition


def program(job: JobDefinition) -> Program:
    return Program(
        [job.python or sys.executable, "-u"],
        SourceFile("jobclock_script.py", job.script),
        env={"PYTHONPATH": "."},  # Modules in `workdir` can be imported, as with `python -c`.
    )


TYPE = BuiltInType(program, own_fields=("python",))
