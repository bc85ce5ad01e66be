"""Runs, which Fess calls job logs."""

import re

from fastapi import APIRouter, Response

from jobs.admin.admin import Admin
from jobs.errors import NotFoundError
from jobs.formats.fess.job import to_fess_time
from jobs.messages import excerpt, message
from jobs.model import limits
from jobs.model.access import Actor
from jobs.model.definition import JobDefinition
from jobs.model.queries import OutputQuery, RunQuery
from jobs.model.run import NOT_RUN, Run, Status
from jobs.web.dependencies import PathName, TheAdmin
from jobs.web.fess.dependencies import LIST, Caller, WantedPage
from jobs.web.fess.envelope import FessRoute, answer

router = APIRouter(prefix="/api/admin/joblog", route_class=FessRoute)

# Fess has no log of a due time that did not run.
_LOGGED = [status for status in Status if status not in NOT_RUN]
# A list includes the result of every log in it, so each result is kept short.
_RESULT_BYTES = 16 * limits.KIB


@router.api_route("/logs", methods=LIST)
def list_logs(admin: TheAdmin, actor: Caller, wanted: WantedPage) -> Response:
    query = RunQuery(limit=wanted.size, status=_LOGGED)
    runs = admin.runs.page(actor, query, skip=wanted.skip).items
    logs = [_log(admin, actor, run) for run in runs]
    return answer(logs=logs, total=admin.runs.count(actor, query))


@router.get("/log/{log_id}")
def get_log(admin: TheAdmin, actor: Caller, log_id: PathName) -> Response:
    return answer(log=_log(admin, actor, admin.runs.get(actor, _run_id(log_id))))


@router.delete("/log/{log_id}")
def delete_log(admin: TheAdmin, actor: Caller, log_id: PathName) -> Response:
    admin.runs.delete(actor, _run_id(log_id))
    return answer(id=log_id, created=False)


def _run_id(log_id: str) -> int:
    if not re.fullmatch(r"[0-9]{1,19}", log_id):
        raise NotFoundError(message("run_not_found", "There is no run {run}.", run=excerpt(log_id)))
    return int(log_id)


def _log(admin: Admin, actor: Actor, run: Run) -> dict[str, str]:
    version = admin.history.version(actor, run.job_id, run.job_version)
    job = JobDefinition.model_validate(version.definition)
    fields = {
        "id": run.id,
        "job_name": run.job,
        "job_status": _status(run),
        "target": job.target,
        "script_type": job.script_type,
        "script_data": job.script,
        "script_result": _result(admin, actor, run) or None,
        "start_time": to_fess_time(run.started_at or run.due_at),
        "end_time": to_fess_time(run.finished_at) if run.finished_at else None,
    }
    return {name: str(value) for name, value in fields.items() if value is not None}


def _status(run: Run) -> str:
    if run.active:
        return "running"
    return "ok" if run.status is Status.SUCCEEDED else "fail"


def _result(admin: Admin, actor: Actor, run: Run) -> str:
    """Return the end of the output, followed by why the run waits or did not succeed."""
    reader, tail = admin.runs.output(actor, run.id, OutputQuery()), b""
    while not reader.caught_up:
        tail = (tail + reader.read())[-_RESULT_BYTES:]
    output = tail.decode(errors="replace").rstrip("\n")
    return "\n".join(filter(None, [output, run.reason.detail if run.reason else None]))
