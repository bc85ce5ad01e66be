"""The state that a job's attempts pass on."""

from fastapi import Response

from jobs.web.console.forms.editing import edit_form, edited_fields
from jobs.web.console.forms.inputs import Variables
from jobs.web.console.forms.layout import Layout
from jobs.web.console.guards import AsAdmin, SignedIn
from jobs.web.console.outcomes import saved
from jobs.web.console.router import ConsoleRouter
from jobs.web.dependencies import PathName

router = ConsoleRouter()

_INPUTS = Layout(Variables("values"))


@router.page("/jobs/{job}/state")
def state_page(request: SignedIn, job: PathName) -> Response:
    found = request.admin.jobs.get(request.actor, job)
    state = request.admin.state.get(request.actor, found.id)
    form = edit_form(request, _INPUTS, {"values": state.values}, state.version)
    return request.render("job_state", job=found, state=state, f=form)


@router.action("/jobs/{job}/state")
def save_state(request: AsAdmin, job: PathName) -> Response:
    values = edited_fields(request.typed, _INPUTS).get("values", {})
    data = {"values": values, "expected_version": request.typed.text("version")}
    request.admin.state.put(request.actor, job, data)
    return saved(request, request.admin.jobs.get(request.actor, job).name)
