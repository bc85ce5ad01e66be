"""The list of jobs, a job's page, and what can be done to jobs from there."""

from typing import Literal

from fastapi import APIRouter, Response

from jobs.errors import ConflictError, InvalidInputError, NotFoundError, Problem
from jobs.model.queries import JobQuery, RunQuery
from jobs.web.console.charts import duration_chart
from jobs.web.console.guards import SignedIn, WithParams
from jobs.web.console.request import Visit
from jobs.web.dependencies import PathName

router = APIRouter()

Action = Literal["start", "stop", "pause", "resume"]

_PARAMETER = "params."


@router.get("/jobs")
def jobs_page(visit: SignedIn) -> Response:
    query = visit.query(JobQuery)
    page = visit.admin.jobs.page(visit.actor, query)
    return visit.page(
        "jobs",
        page=page,
        total=visit.admin.jobs.count(visit.actor, query),
        results=visit.admin.overview.recent_results(visit.actor, [job.id for job in page.items]),
    )


@router.post("/actions/{action}")
def act_on_jobs(visit: SignedIn, action: Action) -> Response:
    """One job's refusal does not hold back the others."""
    refusals = []
    for job in visit.form.getlist("job"):
        try:
            _act(visit, action, str(job))
        except (ConflictError, NotFoundError) as error:
            refusals.append(error)
    if len(refusals) > 1:
        raise InvalidInputError(Problem(error.message) for error in refusals)
    if refusals:
        raise refusals[0]
    return visit.go_back()


@router.get("/jobs/{job}")
def job_page(visit: SignedIn, job: PathName) -> Response:
    found = visit.admin.jobs.get(visit.actor, job)
    runs = visit.admin.runs.page(visit.actor, visit.query(RunQuery, job=found.id))
    return visit.page("job", job=found, runs=runs, chart=duration_chart(runs.items))


@router.post("/jobs/{job}/start")
def start_and_watch(visit: WithParams, job: PathName) -> Response:
    params = {
        name.removeprefix(_PARAMETER): visit.typed(name)
        for name in visit.form
        if name.startswith(_PARAMETER)
    }
    return visit.go(f"/runs/{visit.admin.runs.start(visit.actor, job, {'params': params}).id}")


@router.post("/jobs/{job}/delete")
def delete_job(visit: SignedIn, job: PathName) -> Response:
    visit.admin.jobs.delete(visit.actor, job)
    return visit.go("/jobs")


def _act(visit: Visit, action: Action, job: str) -> None:
    match action:
        case "start":
            visit.admin.runs.start(visit.actor, job, {})
        case "stop":
            visit.admin.runs.stop_all(visit.actor, job)
        case "pause":
            visit.admin.jobs.pause(visit.actor, job, visit.filled("reason", "duration"))
        case "resume":
            visit.admin.jobs.resume(visit.actor, job)
