"""Routes for jobs and their history. `{job}` is an id or a name."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import create_model

from jobs.model.access import Role
from jobs.model.base import Page
from jobs.model.definition import JobDefinition
from jobs.model.history import Difference, Version
from jobs.model.job import Job
from jobs.model.job_set import ApplyRequest, ApplyResult
from jobs.model.preview import Preview, PreviewRequest
from jobs.model.queries import JobQuery, WhyQuery
from jobs.model.requests import PauseRequest, Precondition, RollbackRequest
from jobs.model.run import Explanation
from jobs.model.validation import as_mapping
from jobs.web.api.headers import Headers, warnings_header
from jobs.web.api.openapi import body, errors
from jobs.web.api.paging import WantedPage
from jobs.web.conditions import JobName, is_cached
from jobs.web.dependencies import CALCULATION, Body, Caller, JobBody, JobSetBody, TheAdmin

router = APIRouter(tags=["jobs"])

_nullable_fields: dict[str, Any] = {
    name: (field.rebuild_annotation() | None, None)
    for name, field in JobDefinition.model_fields.items()
}
JobPatch = create_model("JobPatch", __base__=Precondition, **_nullable_fields)


@router.get("/jobs")
def list_jobs(admin: TheAdmin, actor: Caller, query: Annotated[JobQuery, Query()]) -> Page[Job]:
    """List jobs by sort order, then by name."""
    return admin.jobs.page(actor, query)


@router.post("/jobs", status_code=201, responses=errors(409), openapi_extra=body(JobDefinition))
def create_job(admin: TheAdmin, actor: Caller, data: JobBody, headers: Headers) -> Job:
    job = admin.jobs.create(actor, data)
    headers.set_location(f"/jobs/{job.id}")
    return headers.with_etag(job)


@router.get(
    "/jobs/{job}",
    response_model=Job,
    responses={304: {"description": "The job is as `If-None-Match` has it."}},
)
def get_job(
    admin: TheAdmin,
    actor: Caller,
    job: JobName,
    headers: Headers,
    request: Request,
    response: Response,
) -> Job | Response:
    found = headers.with_etag(admin.jobs.get(actor, job))
    if is_cached(request, response.headers["ETag"]):
        return Response(status_code=HTTPStatus.NOT_MODIFIED, headers=response.headers)
    return found


@router.patch("/jobs/{job}", responses=errors(409), openapi_extra=body(JobPatch))
def update_job(
    admin: TheAdmin, actor: Caller, job: JobName, data: JobBody, headers: Headers
) -> Job:
    """Replace the fields that are sent. A null gives a field its default."""
    actor.access(Role.OPERATOR)  # Some fields need a higher role, which is checked later.
    return headers.with_etag(admin.jobs.update(actor, job, as_mapping(data)))


@router.delete(
    "/jobs/{job}",
    status_code=204,
    responses=errors(409) | warnings_header("a served file will bring the job back"),
)
def delete_job(admin: TheAdmin, actor: Caller, job: JobName, headers: Headers) -> None:
    """Delete the job, but keep its runs and versions. A job with an active run gets 409."""
    headers.set_warnings(admin.jobs.delete(actor, job))


@router.post("/jobs/{job}/pause", openapi_extra=body(PauseRequest))
def pause_job(admin: TheAdmin, actor: Caller, job: JobName, data: Body, headers: Headers) -> Job:
    return headers.with_etag(admin.jobs.pause(actor, job, data))


@router.post("/jobs/{job}/resume", responses=errors(409))
def resume_job(admin: TheAdmin, actor: Caller, job: JobName, headers: Headers) -> Job:
    return headers.with_etag(admin.jobs.resume(actor, job))


@router.get("/jobs/{job}/why")
def explain_job(
    admin: TheAdmin, actor: Caller, job: JobName, query: Annotated[WhyQuery, Query()]
) -> Explanation:
    """Say why the job did, did not or has not yet run."""
    return admin.why(actor, job, query)


@router.get("/jobs/{job}/versions")
def list_versions(admin: TheAdmin, actor: Caller, job: JobName, query: WantedPage) -> Page[Version]:
    """List the job's versions, newest first."""
    return admin.history.versions(actor, job, query)


@router.get("/jobs/{job}/versions/{version}")
def get_version(admin: TheAdmin, actor: Caller, job: JobName, version: int) -> Version:
    return admin.history.version(actor, job, version)


@router.get("/jobs/{job}/diff")
def compare_versions(
    admin: TheAdmin, actor: Caller, job: JobName, before: int, after: int
) -> Difference:
    return admin.history.difference(actor, job, before=before, after=after)


@router.post("/jobs/{job}/rollback", responses=errors(409), openapi_extra=body(RollbackRequest))
def roll_back_job(
    admin: TheAdmin, actor: Caller, job: JobName, data: Body, headers: Headers
) -> Job:
    return headers.with_etag(admin.history.roll_back(actor, job, data))


@router.post("/apply", responses=errors(409), openapi_extra=body(ApplyRequest))
def apply_jobs(admin: TheAdmin, actor: Caller, data: JobSetBody) -> ApplyResult:
    """Create, change and, with `prune`, remove jobs to match the set, in one transaction."""
    return admin.apply(actor, data)


@router.post("/schedules/preview", dependencies=[CALCULATION], openapi_extra=body(PreviewRequest))
def preview_schedule(admin: TheAdmin, actor: Caller, data: Body) -> Preview:
    return admin.jobs.preview(actor, data)
