"""`script_type: callable` calls a Python function."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.scripts.program import Call, Program, calling
from jobs.scripts.script_type import BuiltInType

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition

_DOTTED_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"


def program(job: JobDefinition) -> Program:
    call = Call(job.script.strip(), job.args, job.kwargs)
    return calling(call, python=job.python, setup=job.setup)


def parse_function(script: str) -> str:
    """Check for `package.module:function`, and return it without the space around it."""
    if not re.fullmatch(f"{_DOTTED_NAME}:{_DOTTED_NAME}", script.strip()):
        raise BadValueError(
            message(
                "bad_function",
                "“{value}” does not name a function. Write it like package.module:function.",
                value=excerpt(script.strip()),
            )
        )
    return script.strip()


TYPE = BuiltInType(
    program,
    own_fields=("python", "setup", "reuse_process", "args", "kwargs", "takes_arguments"),
    check_script=parse_function,
)
