"""`script_type: external` runs nothing. It stands for a job that runs elsewhere and sends pings."""

from datetime import timedelta
from typing import TYPE_CHECKING

from jobs.errors import JobclockError
from jobs.messages import message
from jobs.scripts.program import Program
from jobs.scripts.script_type import BuiltInType

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition

NAME = "external"
DEFAULT_GRACE = timedelta(hours=1)
RUNS_ELSEWHERE = message(
    "runs_elsewhere", "An external job runs elsewhere, so it cannot be started from here."
)


def program(job: "JobDefinition") -> Program:
    raise JobclockError(RUNS_ELSEWHERE)


TYPE = BuiltInType(program, own_fields=("grace",))
