"""Secrets, whose values can be set and never seen."""

from fastapi import Response

from jobs.web.console.forms.editing import NEW, edit_form
from jobs.web.console.forms.layout import Layout
from jobs.web.console.guards import AsAdmin
from jobs.web.console.listing import named, page_by_name, under_full_names
from jobs.web.console.outcomes import deleted, saved
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()


@router.page("/secrets")
def secrets_page(request: AsAdmin, edit: str = "") -> Response:
    secrets = under_full_names(request.admin.secrets.listed(request.actor))
    edited = named(secrets, edit)
    form = edit_form(request, Layout(), {}, edited.version if edited else NEW)
    return request.render("secrets", page=page_by_name(request, secrets), edited=edited, f=form)


@router.action("/secrets")
def save_secret(request: AsAdmin) -> Response:
    data = {**request.typed.filled("value"), "expected_version": request.typed.text("version")}
    secret = request.admin.secrets.put(
        request.actor, request.typed.text("name"), data, request.typed.text("team")
    )
    return saved(request, secret.full_name)


@router.action("/secrets/delete")
def delete_secret(request: AsAdmin) -> Response:
    name = request.typed.text("name")
    warnings = [each.detail for each in request.admin.secrets.delete(request.actor, name)]
    return deleted(request, name, warnings=warnings)
