"""Teams."""

from fastapi import Response

from jobs.web.console.forms.editing import NEW, edit_form, edited_fields
from jobs.web.console.forms.inputs import Checks, Flag, Items, Line, Variables
from jobs.web.console.forms.layout import Layout
from jobs.web.console.guards import AsAdmin, SignedIn
from jobs.web.console.listing import named, page_by_name
from jobs.web.console.outcomes import deleted, saved
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()

_INPUTS = Layout(
    Line("user"),
    Items("labels", separator=", "),
    Checks("pools"),
    Variables("groups"),
    Flag("trusted"),
)


@router.page("/teams")
def teams_page(request: SignedIn, edit: str = "") -> Response:
    teams = request.admin.teams.listed(request.actor)
    edited = named(teams, edit)
    fields = {name: value for name, value in edited.to_data().items() if value} if edited else {}
    return request.render(
        "teams",
        page=page_by_name(request, teams),
        edited=edited,
        f=edit_form(request, _INPUTS, fields, edited.version if edited else NEW),
        pools=[each.name for each in request.admin.cluster.pools(request.actor)],
    )


@router.action("/teams")
def save_team(request: AsAdmin) -> Response:
    data = edited_fields(request.typed, _INPUTS) | {
        "expected_version": request.typed.text("version")
    }
    return saved(
        request, request.admin.teams.put(request.actor, request.typed.text("name"), data).name
    )


@router.action("/teams/delete")
def delete_team(request: AsAdmin) -> Response:
    request.admin.teams.delete(request.actor, request.typed.text("name"))
    return deleted(request, request.typed.text("name"))
