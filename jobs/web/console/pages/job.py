"""A job's own page, and what can be done from its heading."""

from datetime import datetime

from fastapi import Response

from jobs.errors import InvalidInputError
from jobs.i18n import _, format_moment
from jobs.model import refusals
from jobs.model.base import Page
from jobs.model.history import PauseSpan
from jobs.model.queries import RunQuery, WhyQuery
from jobs.model.run import Run
from jobs.model.validation import validated
from jobs.web.console.charts import duration_chart, value_charts
from jobs.web.console.forms.inputs import Duration
from jobs.web.console.guards import AsAdmin, SignedIn, WithParams
from jobs.web.console.listing import list_query, times_asked
from jobs.web.console.request import ConsoleRequest
from jobs.web.console.router import ConsoleRouter
from jobs.web.dependencies import PathName

router = ConsoleRouter()


@router.page("/jobs/{job}")
def job_page(request: SignedIn, job: PathName) -> Response:
    found = request.admin.jobs.get(request.actor, job)
    query = list_query(request, RunQuery, job=found.id)
    runs = request.admin.runs.page(request.actor, query)
    rows = _with_pauses(request, query, runs)
    return request.render(
        "job",
        job=found,
        runs=runs,
        rows=rows,
        chart=duration_chart(runs.items),
        value_charts=value_charts(runs.items, found.expect),
    )


@router.page("/jobs/{job}/why")
def why_page(request: SignedIn, job: PathName) -> Response:
    found = request.admin.jobs.get(request.actor, job)
    form = request.form("why", {name: request.asked(name) for name in ("at", "call")})
    answer = None
    try:
        query = validated(
            WhyQuery, {**times_asked(request, "at"), "call": request.asked("call") or None}
        )
        answer = request.admin.why(request.actor, found.id, query)
    except InvalidInputError as error:
        form.error = error
    return request.render("why", job=found, f=form, answer=answer)


@router.action("/jobs/{job}/start")
def start_and_watch(request: WithParams, job: PathName) -> Response:
    typed = request.typed
    params = typed.under("params.")
    run = request.admin.runs.start(
        request.actor, job, {"params": params}, idempotency_key=typed.text("once") or None
    )
    return request.done(_("Started “{name}”.").format(name=run.job), to=f"/runs/{run.id}")


@router.action("/jobs/{job}/pause")
def pause_job(request: SignedIn, job: PathName) -> Response:
    data = {**request.typed.filled("reason"), "duration": Duration("duration").read(request.typed)}
    paused = request.admin.jobs.pause(request.actor, job, data)
    return request.done(_("Paused “{name}”.").format(name=paused.name))


@router.action("/jobs/{job}/snooze")
def snooze_job(request: SignedIn, job: PathName) -> Response:
    duration = Duration("duration").read(request.typed)
    if duration is None:
        raise InvalidInputError.at("duration", refusals.REQUIRED)
    until = request.admin.alerts.snooze(request.actor, job, {"duration": duration}).snoozed_until
    text = _("This job raises no alerts until {time}.")
    return request.done(text.format(time=format_moment(until or request.now)))


@router.action("/jobs/{job}/unsnooze")
def unsnooze_job(request: SignedIn, job: PathName) -> Response:
    request.admin.alerts.unsnooze(request.actor, job)
    return request.done(_("This job raises alerts again."))


@router.action("/jobs/{job}/delete")
def delete_job(request: AsAdmin, job: PathName) -> Response:
    name = request.admin.jobs.get(request.actor, job).name
    warnings = [each.detail for each in request.admin.jobs.delete(request.actor, job)]
    return request.done(
        _("Removed “{name}”.").format(name=name), to=request.job_list, warnings=warnings
    )


def _with_pauses(
    request: ConsoleRequest, query: RunQuery, runs: Page[Run]
) -> list[Run | PauseSpan]:
    """Put each pause where its runs would be. One between two pages ends the first of them."""
    since = None
    if runs.next_cursor:
        one_more = query.model_copy(update={"cursor": runs.next_cursor, "limit": 1})
        since = _time_of(request.admin.runs.page(request.actor, one_more).items[0])
    until = _time_of(runs.items[0]) if runs.previous_cursor and runs.items else None
    pauses = request.admin.history.pauses(request.actor, query.job or "", since=since, until=until)
    rows: list[Run | PauseSpan] = []
    for run in runs.items:
        while pauses and pauses[0].at >= _time_of(run):
            rows.append(pauses.pop(0))
        rows.append(run)
    return [*rows, *pauses]


def _time_of(run: Run) -> datetime:
    """A rerun's due time is old, so it stands where it started."""
    return run.started_at or run.finished_at or run.due_at
