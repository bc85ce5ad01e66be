"""The people who sign in."""

from typing import Any

from fastapi import Response

from jobs.web.console.forms.editing import NEW, edit_form, edited_fields
from jobs.web.console.forms.inputs import Line, Variables
from jobs.web.console.forms.layout import Layout
from jobs.web.console.guards import AsAdmin
from jobs.web.console.listing import named, page_by_name
from jobs.web.console.outcomes import deleted, saved
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()

_INPUTS = Layout(Line("role"), Variables("teams"))


@router.page("/users")
def users_page(request: AsAdmin, edit: str = "") -> Response:
    users = request.admin.users.listed(request.actor)
    edited = named(users, edit)
    fields, version = (edited.roles.to_data(), edited.version) if edited else ({}, NEW)
    form = edit_form(request, _INPUTS, fields, version)
    return request.render("users", page=page_by_name(request, users), edited=edited, f=form)


@router.action("/users")
def save_user(request: AsAdmin) -> Response:
    name, version = request.typed.text("name"), request.typed.text("version")
    data: dict[str, Any] = (
        {"teams": {}} | edited_fields(request.typed, _INPUTS) | request.typed.filled("password")
    )
    if version == NEW:
        user = request.admin.users.create(request.actor, data | {"name": name})
    else:
        user = request.admin.users.update(request.actor, name, data | {"expected_version": version})
    return saved(request, user.name)


@router.action("/users/delete")
def delete_user(request: AsAdmin) -> Response:
    request.admin.users.delete(request.actor, request.typed.text("name"))
    return deleted(request, request.typed.text("name"))
