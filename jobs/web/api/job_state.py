"""Routes for the state that a job's attempts pass on."""

from fastapi import APIRouter

from jobs.model.reports import State, StateRequest
from jobs.web.api.openapi import body, errors
from jobs.web.conditions import JobName
from jobs.web.dependencies import Body, Caller, TheAdmin

router = APIRouter(tags=["jobs"])


@router.get("/jobs/{job}/state")
def get_state(admin: TheAdmin, actor: Caller, job: JobName) -> State:
    """Return the variables that the job's attempts have left for the next one."""
    return admin.state.get(actor, job)


@router.put("/jobs/{job}/state", responses=errors(409), openapi_extra=body(StateRequest))
def set_state(admin: TheAdmin, actor: Caller, job: JobName, data: Body) -> State:
    return admin.state.put(actor, job, data)


@router.delete("/jobs/{job}/state", status_code=204)
def clear_state(admin: TheAdmin, actor: Caller, job: JobName) -> None:
    admin.state.put(actor, job, {"values": {}})
