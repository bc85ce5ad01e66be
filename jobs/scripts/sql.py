"""`script_type: sql` runs statements in one transaction on the job's DATABASE_URL."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jobs.scripts.program import Call, Program, calling
from jobs.scripts.script_type import BuiltInType
from jobs.scripts.windows_text import BYTE_ORDER_MARK

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition


def program(job: JobDefinition) -> Program:
    script = job.script.removeprefix(BYTE_ORDER_MARK)
    return calling(Call("jobs.scripts.worker.sql_statements:run", [script], ours=True))


TYPE = BuiltInType(program)
