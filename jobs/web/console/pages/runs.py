"""The list of runs, and a run's page and output."""

from fastapi import APIRouter, Response

from jobs.model.queries import OutputQuery, RunQuery
from jobs.model.validation import validated
from jobs.web.console.guards import SignedIn
from jobs.web.streaming import output_response

router = APIRouter()


@router.get("/runs")
def runs_page(visit: SignedIn) -> Response:
    return visit.page("runs", page=visit.admin.runs.page(visit.actor, visit.query(RunQuery)))


@router.get("/runs/{run_id}")
def run_page(visit: SignedIn, run_id: int) -> Response:
    run = visit.admin.runs.get(visit.actor, run_id)
    results = visit.admin.overview.recent_results(visit.actor, [run.job_id])
    return visit.page("run", run=run, results=results[run.job_id])


@router.get("/runs/{run_id}/output")
def run_output(visit: SignedIn, run_id: int) -> Response:
    query = validated(OutputQuery, dict(visit.request.query_params))
    return output_response(visit.admin.runs.output(visit.actor, run_id, query), follow=query.follow)


@router.post("/runs/{run_id}/stop")
def stop_run(visit: SignedIn, run_id: int) -> Response:
    visit.admin.runs.stop(visit.actor, run_id)
    return visit.go_back()


@router.post("/runs/{run_id}/rerun")
def rerun(visit: SignedIn, run_id: int) -> Response:
    return visit.go(f"/runs/{visit.admin.runs.rerun(visit.actor, run_id).id}")
