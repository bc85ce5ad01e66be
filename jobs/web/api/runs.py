"""Routes for runs."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Header, Query
from fastapi.responses import PlainTextResponse, StreamingResponse

from jobs.model.base import Page
from jobs.model.output import OutputPiece, PieceRequest
from jobs.model.queries import OutputQuery, RunQuery
from jobs.model.requests import RejectRequest, RerunRequest, StartRequest
from jobs.model.run import Run
from jobs.web.api.headers import Headers
from jobs.web.api.openapi import body, errors
from jobs.web.conditions import JobName
from jobs.web.dependencies import Body, Caller, ParamsBody, PathName, TheAdmin
from jobs.web.streaming import output_response

router = APIRouter(tags=["runs"])

IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key")]


@router.post(
    "/jobs/{job}/runs", status_code=202, responses=errors(409), openapi_extra=body(StartRequest)
)
def start_run(
    admin: TheAdmin,
    actor: Caller,
    job: JobName,
    data: ParamsBody,
    headers: Headers,
    idempotency_key: IdempotencyKey = None,
) -> Run:
    """Start the job now. A repeated `Idempotency-Key` returns the run that it first started."""
    run = admin.runs.start(actor, job, data, idempotency_key=idempotency_key)
    return headers.with_location(run)


@router.post("/jobs/{job}/stop", status_code=202)
def stop_job(admin: TheAdmin, actor: Caller, job: JobName, headers: Headers) -> Page[Run]:
    """Stop every active run of the job, and list them."""
    headers.set_location(f"/runs?{urlencode({'job': job})}")
    return Page(items=admin.runs.stop_all(actor, job))


@router.get("/runs")
def list_runs(admin: TheAdmin, actor: Caller, query: Annotated[RunQuery, Query()]) -> Page[Run]:
    """List runs, newest first."""
    return admin.runs.page(actor, query)


@router.get("/runs/{id}")
def get_run(admin: TheAdmin, actor: Caller, id: int) -> Run:
    return admin.runs.get(actor, id)


@router.post("/runs/{id}/stop", status_code=202, responses=errors(409))
def stop_run(admin: TheAdmin, actor: Caller, id: int, headers: Headers) -> Run:
    return headers.with_location(admin.runs.stop(actor, id))


@router.post(
    "/runs/{id}/rerun", status_code=202, responses=errors(409), openapi_extra=body(RerunRequest)
)
def rerun(
    admin: TheAdmin,
    actor: Caller,
    id: int,
    data: Body,
    headers: Headers,
    idempotency_key: IdempotencyKey = None,
) -> Run:
    """Run the job again with this run's due time and parameters, once for each key."""
    return headers.with_location(admin.runs.rerun(actor, id, data, idempotency_key=idempotency_key))


@router.post("/runs/{id}/steps/{step}/approve", status_code=202, responses=errors(409))
def approve_step(admin: TheAdmin, actor: Caller, id: int, step: PathName, headers: Headers) -> Run:
    """Let a step that waits for approval start."""
    return headers.with_location(admin.approvals.approve(actor, id, step))


@router.post(
    "/runs/{id}/steps/{step}/reject",
    status_code=202,
    responses=errors(409),
    openapi_extra=body(RejectRequest),
)
def reject_step(
    admin: TheAdmin, actor: Caller, id: int, step: PathName, data: Body, headers: Headers
) -> Run:
    """Fail a step that waits for approval."""
    return headers.with_location(admin.approvals.reject(actor, id, step, data))


@router.get("/runs/{id}/output", response_class=PlainTextResponse)
def get_output(
    admin: TheAdmin, actor: Caller, id: int, query: Annotated[OutputQuery, Query()]
) -> StreamingResponse:
    return output_response(admin.runs.output(actor, id, query), follow=query.follow)


@router.post("/runs/{id}/output/next", openapi_extra=body(PieceRequest))
def get_next_output(admin: TheAdmin, actor: Caller, id: int, data: Body) -> OutputPiece:
    """Return the output after a position. The request may be repeated, also on another node."""
    return admin.runs.next_output(actor, id, data)
