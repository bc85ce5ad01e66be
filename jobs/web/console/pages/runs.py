"""The list of runs, and a run's page and output."""

from contextlib import suppress

from fastapi import Response

from jobs.errors import NotFoundError
from jobs.i18n import _
from jobs.model.queries import OutputQuery, RunQuery
from jobs.model.run import FAILURES
from jobs.model.validation import validated
from jobs.web.console.guards import SignedIn
from jobs.web.console.listing import list_query
from jobs.web.console.router import ConsoleRouter
from jobs.web.console.step_timeline import step_rows
from jobs.web.streaming import output_response

router = ConsoleRouter()


@router.page("/runs")
def runs_page(request: SignedIn) -> Response:
    page = request.admin.runs.page(request.actor, list_query(request, RunQuery))
    return request.render("runs", page=page)


@router.page("/runs/{run_id}")
def run_page(request: SignedIn, run_id: int) -> Response:
    admin, actor = request.admin, request.actor
    run = admin.runs.get(actor, run_id)
    job, definition = None, {}
    with suppress(NotFoundError):
        definition = admin.history.version(actor, run.job_id, run.job_version).definition
    with suppress(NotFoundError):
        job = admin.jobs.get(actor, run.job_id)
    latest = {attempt.task: attempt for attempt in run.attempts}
    chosen = {name: text for name in ("step", "task", "attempt") if (text := request.asked(name))}
    return request.render(
        "run",
        run=run,
        job=job,
        keeps_output=definition.get("keep_output", True) or bool(run.steps),
        has_tasks=any(each.step_task if each.step else each.task for each in run.attempts),
        step_rows=step_rows(run, request.now),
        descriptions={step["name"]: step.get("description") for step in definition.get("steps", ())}
        if run.steps
        else {},
        failed=[attempt for attempt in latest.values() if attempt.status in FAILURES],
        chosen=validated(OutputQuery, chosen),
        results=admin.overview.recent_results(actor, [run.job_id])[run.job_id],
    )


@router.get("/runs/{run_id}/output")
def run_output(request: SignedIn, run_id: int) -> Response:
    query = validated(OutputQuery, dict(request.http.query_params))
    return output_response(
        request.admin.runs.output(request.actor, run_id, query), follow=query.follow
    )


@router.action("/runs/{run_id}/stop")
def stop_run(request: SignedIn, run_id: int) -> Response:
    run = request.admin.runs.stop(request.actor, run_id)
    text = _("Stopping “{name}”.") if run.active else _("Stopped “{name}”.")
    return request.done(text.format(name=run.job))


@router.action("/runs/{run_id}/rerun")
def rerun(request: SignedIn, run_id: int) -> Response:
    key = request.typed.text("once") or None
    data = request.typed.filled("from_failure")
    run = request.admin.runs.rerun(request.actor, run_id, data, idempotency_key=key)
    return request.done(_("Started “{name}”.").format(name=run.job), to=f"/runs/{run.id}")


@router.action("/runs/{run_id}/approve")
def approve(request: SignedIn, run_id: int) -> Response:
    step = request.typed.text("step")
    request.admin.approvals.approve(request.actor, run_id, step)
    return request.done(_("Approved “{name}”.").format(name=step))


@router.action("/runs/{run_id}/reject")
def reject(request: SignedIn, run_id: int) -> Response:
    step = request.typed.text("step")
    request.admin.approvals.reject(request.actor, run_id, step, request.typed.filled("reason"))
    return request.done(_("Rejected “{name}”.").format(name=step))
