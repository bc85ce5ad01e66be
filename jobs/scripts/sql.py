"""`script_type: sql`: statements in one transaction on the job's DATABASE_URL."""

from jobs.model.definition import JobDefinition
from jobs.scripts.program import Call, Program, calling


def program(job: JobDefinition) -> Program:
    return calling(Call("jobs.scripts.worker.sql_statements:run", [job.script], ours=True))
