"""The list of jobs, and what can be done to one of them or to a selection."""

from urllib.parse import quote

from fastapi import Response

from jobs.admin.selection import Action, Tally
from jobs.errors import ConflictError, InvalidInputError
from jobs.i18n import _, format_number
from jobs.messages import message
from jobs.model.queries import JobQuery
from jobs.web.console.cookies import JOB_LIST, LIST_LIFETIME
from jobs.web.console.guards import SignedIn
from jobs.web.console.listing import list_query
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()

_REFUSALS_SHOWN = 5


@router.page("/jobs")
def jobs_page(request: SignedIn) -> Response:
    query = list_query(request, JobQuery)
    page = request.admin.jobs.page(request.actor, query)
    ids = [job.id for job in page.items]
    response = request.render(
        "jobs",
        page=page,
        total=request.admin.jobs.count(request.actor, query),
        results=request.admin.overview.recent_results(request.actor, ids),
    )
    if not request.is_background:  # Deleting a job leads back here.
        request.set_cookie(response, JOB_LIST, quote(request.current_url, safe=""), LIST_LIFETIME)
    return response


@router.action("/actions/{action}")
def act_on_jobs(request: SignedIn, action: Action) -> Response:
    """With `all`, the selection is every job that the filters in the address find."""
    typed = request.typed
    chosen = list_query(request, JobQuery) if "all" in typed else typed.getlist("job")
    if not chosen:
        raise InvalidInputError.at("", message("nothing_selected", "Select some jobs first."))
    tally = request.admin.selection.act(
        request.actor,
        action,
        chosen,
        except_ids=set(typed.getlist("except")),
        idempotency_key=typed.text("once") or None,
    )
    if len(tally.refusals) == 1 and not (tally.changed or tally.unchanged):
        raise ConflictError(tally.refusals[0])
    refusals = map(str, tally.refusals[:_REFUSALS_SHOWN])
    return request.done(_in_words(action, tally), warnings=refusals)


def _in_words(action: Action, tally: Tally) -> str:
    one, several = {
        Action.START: (_("Started “{name}”."), _("Jobs started: {count}.")),
        Action.STOP: (_("Stopping “{name}”."), _("Jobs being stopped: {count}.")),
        Action.PAUSE: (_("Paused “{name}”."), _("Jobs paused: {count}.")),
        Action.RESUME: (_("Resumed “{name}”."), _("Jobs resumed: {count}.")),
    }[action]
    if len(tally.changed) == 1 and not (tally.unchanged or tally.refusals):
        return one.format(name=tally.changed[0])
    rest = {
        _("Already in that state: {count}."): tally.unchanged,
        _("Refused: {count}."): len(tally.refusals),
    }
    counts = {several: len(tally.changed)} | {text: count for text, count in rest.items() if count}
    return " ".join(text.format(count=format_number(count)) for text, count in counts.items())
