"""Routes for calls, each of which becomes one run of its job."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response

from jobs.errors import InvalidInputError
from jobs.model import refusals
from jobs.model.access import Role
from jobs.model.base import Page
from jobs.model.calls import (
    Call,
    CallRequest,
    CallsRequest,
    CancelAllQuery,
    CancelledCalls,
    ScheduledCall,
    ScheduledCalls,
)
from jobs.model.queries import CallQuery
from jobs.web.api.headers import Headers
from jobs.web.api.openapi import body, errors
from jobs.web.conditions import JobName
from jobs.web.dependencies import Caller, CallsBody, PathName, TheAdmin

router = APIRouter(tags=["calls"])

_KEPT = {"model": ScheduledCall | ScheduledCalls, "description": "The calls that waited were kept."}


@router.post(
    "/jobs/{job}/calls",
    status_code=201,
    responses={200: _KEPT, **errors(409)},
    openapi_extra=body(CallRequest, CallsRequest),
)
def schedule_calls(
    admin: TheAdmin,
    actor: Caller,
    job: JobName,
    data: CallsBody,
    headers: Headers,
    response: Response,
) -> ScheduledCall | ScheduledCalls:
    """Ask for one run at a later time, or for up to 1,000 under `calls`."""
    answer = admin.calls.schedule(actor, job, data)
    scheduled = answer.calls if isinstance(answer, ScheduledCalls) else [answer]
    if any(call.created for call in scheduled):
        headers.set_location(f"/jobs/{quote(job, safe='')}/calls")
    else:
        response.status_code = 200
    return answer


@router.get("/jobs/{job}/calls")
def list_calls(
    admin: TheAdmin, actor: Caller, job: JobName, query: Annotated[CallQuery, Query()]
) -> Page[Call]:
    """List the calls that wait, in the order in which they are due."""
    return admin.calls.page(actor, job, query)


@router.delete("/jobs/{job}/calls/{key}", status_code=204)
def cancel_call(admin: TheAdmin, actor: Caller, job: JobName, key: PathName) -> None:
    """Cancel a call that no node has begun."""
    admin.calls.cancel(actor, job, key)


@router.delete("/jobs/{job}/calls")
def cancel_all_calls(
    admin: TheAdmin, actor: Caller, job: JobName, query: Annotated[CancelAllQuery, Query()]
) -> CancelledCalls:
    actor.access(Role.OPERATOR)
    if not query.all:
        raise InvalidInputError.at("all", refusals.REQUIRED)
    return CancelledCalls(count=admin.calls.cancel_all(actor, job))
