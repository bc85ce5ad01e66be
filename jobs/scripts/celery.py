"""`script_type: celery` hands one task to Celery's workers."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from jobs.errors import JobclockError
from jobs.messages import message
from jobs.scripts.program import Call, Program, calling
from jobs.scripts.script_type import BuiltInType

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition


def is_installed() -> bool:
    return find_spec("celery") is not None


def program(job: JobDefinition) -> Program:
    if not is_installed():
        raise JobclockError(
            message(
                "extra_missing",
                "This needs the package {package}. Install jobclock with its “{extra}” extra.",
                package="celery",
                extra="celery",
            )
        )
    timeout = job.timeout.total_seconds() if job.timeout else None
    task = [job.script.strip(), job.args, job.kwargs, job.queue, timeout]
    return calling(Call("jobs.scripts.worker.celery_task:run", task, ours=True))


TYPE = BuiltInType(
    program, own_fields=("args", "kwargs", "takes_arguments", "queue"), is_installed=is_installed
)
