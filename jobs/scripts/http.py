"""`script_type: http`: one request, where 2xx is success."""

from jobs.model.definition import JobDefinition
from jobs.model.script_syntax import parse_http_request
from jobs.scripts.program import Call, Program, calling


def program(job: JobDefinition) -> Program:
    request = parse_http_request(job.script)
    return calling(Call("jobs.scripts.worker.http_request:send", request, ours=True))
