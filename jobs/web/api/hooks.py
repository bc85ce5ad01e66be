"""Routes that give a job a hook, and revoke it."""

from urllib.parse import quote

from fastapi import APIRouter, Request

from jobs.model.hooks import HookRequest, NewHook
from jobs.web.api.headers import Headers
from jobs.web.api.openapi import body, errors
from jobs.web.conditions import JobName
from jobs.web.dependencies import Body, Caller, TheAdmin, base_url_of

router = APIRouter(tags=["jobs"])


@router.post(
    "/jobs/{job}/hook", status_code=201, responses=errors(409), openapi_extra=body(HookRequest)
)
def create_hook(
    admin: TheAdmin, actor: Caller, job: JobName, data: Body, request: Request, headers: Headers
) -> NewHook:
    """Give the job a new hook, in place of the one that it has."""
    hook = admin.hooks.create(actor, job, data, base_url=base_url_of(request))
    headers.set_location(f"/jobs/{quote(job, safe='')}")
    return hook


@router.delete("/jobs/{job}/hook", status_code=204)
def revoke_hook(admin: TheAdmin, actor: Caller, job: JobName) -> None:
    admin.hooks.revoke(actor, job)
