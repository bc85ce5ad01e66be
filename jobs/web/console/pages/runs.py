"""The list of runs, and a run's page and output."""

from fastapi import APIRouter, Response

from jobs.model.queries import OutputQuery, RunQuery
from jobs.model.validation import validated
from jobs.web.console.guards import SignedIn
from jobs.web.streaming import output_response

router = APIRouter()


@router.get("/runs")
def runs_page(request: SignedIn) -> Response:
    return request.render(
        "runs", page=request.admin.runs.page(request.actor, request.query(RunQuery))
    )


@router.get("/runs/{run_id}")
def run_page(request: SignedIn, run_id: int) -> Response:
    run = request.admin.runs.get(request.actor, run_id)
    results = request.admin.overview.recent_results(request.actor, [run.job_id])
    return request.render("run", run=run, results=results[run.job_id])


@router.get("/runs/{run_id}/output")
def run_output(request: SignedIn, run_id: int) -> Response:
    query = validated(OutputQuery, dict(request.http.query_params))
    return output_response(
        request.admin.runs.output(request.actor, run_id, query), follow=query.follow
    )


@router.post("/runs/{run_id}/stop")
def stop_run(request: SignedIn, run_id: int) -> Response:
    request.admin.runs.stop(request.actor, run_id)
    return request.redirect_back()


@router.post("/runs/{run_id}/rerun")
def rerun(request: SignedIn, run_id: int) -> Response:
    return request.redirect(f"/runs/{request.admin.runs.rerun(request.actor, run_id).id}")
