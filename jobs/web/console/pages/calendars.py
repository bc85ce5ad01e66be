"""Blackout calendars: their list, their months, and their form."""

from typing import Annotated

from fastapi import Query, Response

from jobs.errors import NotFoundError
from jobs.model import limits
from jobs.model.access import Role
from jobs.model.calendars import calendar_not_found
from jobs.web.console.forms.calendar import INPUTS, fields_to_edit
from jobs.web.console.forms.editing import NEW, edit_form, edited_fields
from jobs.web.console.guards import AsAdmin, SignedIn, WithJob
from jobs.web.console.listing import named, page_by_name
from jobs.web.console.months import months_of
from jobs.web.console.outcomes import deleted, saved
from jobs.web.console.request import with_query
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()

Year = Annotated[int | None, Query(ge=limits.FIRST_YEAR, le=limits.LAST_YEAR)]


@router.page("/calendars")
def calendars_page(request: SignedIn) -> Response:
    calendars = request.admin.calendars.listed(request.actor)
    return request.render("calendars", page=page_by_name(request, calendars))


@router.page("/calendars/months")
def months_page(request: SignedIn, name: str, year: Year = None) -> Response:
    calendar = named(request.admin.calendars.listed(request.actor), name)
    if calendar is None:
        raise NotFoundError(calendar_not_found(name))
    today = request.now.astimezone(request.zone).date()
    year = year or today.year
    months = months_of(calendar, year, request.zone)
    return request.render("months", calendar=calendar, year=year, months=months, today=today)


@router.page("/calendars/edit")
def calendar_form(request: AsAdmin, name: str = "") -> Response:
    request.actor.require(Role.ADMIN)
    edited = named(request.admin.calendars.listed(request.actor), name)
    stored = fields_to_edit(edited.to_data()) if edited else {}
    form = edit_form(request, INPUTS, stored, edited.version if edited else NEW)
    return request.render("calendar_form", edited=edited, f=form)


@router.action("/calendars/edit")
def save_calendar(request: WithJob) -> Response:
    data = edited_fields(request.typed, INPUTS)
    data["expected_version"] = request.typed.text("version")
    name = request.admin.calendars.put(request.actor, request.typed.text("name"), data).name
    return saved(request, name, to=with_query("/calendars/months", {"name": name}))


@router.action("/calendars/delete")
def delete_calendar(request: AsAdmin) -> Response:
    request.admin.calendars.delete(request.actor, request.typed.text("name"))
    return deleted(request, request.typed.text("name"))
