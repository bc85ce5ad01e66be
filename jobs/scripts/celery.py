"""`script_type: celery`: one task, handed to a Celery fleet."""

from importlib.util import find_spec

from jobs.errors import JobclockError
from jobs.messages import message
from jobs.model.definition import JobDefinition
from jobs.scripts.program import Call, Program, calling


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
