"""The list of jobs, a job's page, and what can be done to jobs from there."""

from typing import Literal

from fastapi import APIRouter, Response

from jobs.errors import ConflictError, InvalidInputError, NotFoundError, Problem
from jobs.model.queries import JobQuery, RunQuery
from jobs.web.console.charts import duration_chart
from jobs.web.console.guards import SignedIn, WithParams
from jobs.web.console.request import ConsoleRequest
from jobs.web.dependencies import PathName

router = APIRouter()

Action = Literal["start", "stop", "pause", "resume"]

_PARAMETER = "params."


@router.get("/jobs")
def jobs_page(request: SignedIn) -> Response:
    query = request.query(JobQuery)
    page = request.admin.jobs.page(request.actor, query)
    return request.render(
        "jobs",
        page=page,
        total=request.admin.jobs.count(request.actor, query),
        results=request.admin.overview.recent_results(
            request.actor, [job.id for job in page.items]
        ),
    )


@router.post("/actions/{action}")
def act_on_jobs(request: SignedIn, action: Action) -> Response:
    """Apply the action to each selected job, going on even if it is refused for some."""
    refusals = []
    for job in request.form.getlist("job"):
        try:
            _act(request, action, str(job))
        except (ConflictError, NotFoundError) as error:
            refusals.append(error)
    if len(refusals) > 1:
        raise InvalidInputError(Problem(error.message) for error in refusals)
    if refusals:
        raise refusals[0]
    return request.redirect_back()


@router.get("/jobs/{job}")
def job_page(request: SignedIn, job: PathName) -> Response:
    found = request.admin.jobs.get(request.actor, job)
    runs = request.admin.runs.page(request.actor, request.query(RunQuery, job=found.id))
    return request.render("job", job=found, runs=runs, chart=duration_chart(runs.items))


@router.post("/jobs/{job}/start")
def start_and_watch(request: WithParams, job: PathName) -> Response:
    params = {
        name.removeprefix(_PARAMETER): request.form_text(name)
        for name in request.form
        if name.startswith(_PARAMETER)
    }
    run = request.admin.runs.start(request.actor, job, {"params": params})
    return request.redirect(f"/runs/{run.id}")


@router.post("/jobs/{job}/delete")
def delete_job(request: SignedIn, job: PathName) -> Response:
    request.admin.jobs.delete(request.actor, job)
    return request.redirect("/jobs")


def _act(request: ConsoleRequest, action: Action, job: str) -> None:
    match action:
        case "start":
            request.admin.runs.start(request.actor, job, {})
        case "stop":
            request.admin.runs.stop_all(request.actor, job)
        case "pause":
            request.admin.jobs.pause(request.actor, job, request.form_values("reason", "duration"))
        case "resume":
            request.admin.jobs.resume(request.actor, job)
