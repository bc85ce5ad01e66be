"""The calls that wait for a job."""

from contextlib import suppress

from fastapi import Response

from jobs.errors import BadValueError, InvalidInputError
from jobs.i18n import _, format_number
from jobs.model.fields import parse_moment
from jobs.model.queries import CallQuery
from jobs.model.timing import in_zone
from jobs.model.typed_json import parse_json
from jobs.web.console.forms.inputs import Duration
from jobs.web.console.guards import SignedIn, WithParams
from jobs.web.console.listing import list_query
from jobs.web.console.router import ConsoleRouter
from jobs.web.dependencies import PathName

router = ConsoleRouter()


@router.page("/jobs/{job}/calls")
def calls_page(request: SignedIn, job: PathName) -> Response:
    found = request.admin.jobs.get(request.actor, job)
    page = request.admin.calls.page(request.actor, found.id, list_query(request, CallQuery))
    return request.render("calls", job=found, page=page)


@router.action("/jobs/{job}/calls")
def schedule_call(request: WithParams, job: PathName) -> Response:
    typed = request.typed
    data: dict[str, object] = {
        **{name: text.strip() for name, text in typed.filled("at", "key").items()},
        **{name: parse_json(text, name) for name, text in typed.filled("args", "kwargs").items()},
        "delay": Duration("delay").read(typed),
        "replace": "replace" in typed,
        "params": typed.under("params."),
    }
    with suppress(BadValueError):  # The model says what is wrong, beside the input.
        data["at"] = in_zone(parse_moment(typed.text("at")), request.zone)
    call = request.admin.calls.schedule_one(request.actor, job, data)
    outcome = call.outcome(request.zone)
    if not call.created:
        raise InvalidInputError.at("key", outcome)
    return request.done(str(outcome))


@router.action("/jobs/{job}/calls/cancel")
def cancel_call(request: SignedIn, job: PathName) -> Response:
    key = request.typed.text("key")
    request.admin.calls.cancel(request.actor, job, key)
    # The same search would now find other people's calls, and put them under the pointer.
    whole_list = request.path.removesuffix("/cancel") if "q=" in request.current_url else ""
    return request.done(_("Cancelled the call “{key}”.").format(key=key), to=whole_list)


@router.action("/jobs/{job}/calls/cancel-all")
def cancel_all_calls(request: SignedIn, job: PathName) -> Response:
    count = request.admin.calls.cancel_all(request.actor, job)
    return request.done(_("Cancelled calls: {count}.").format(count=format_number(count)))
