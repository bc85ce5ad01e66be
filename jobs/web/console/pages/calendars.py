"""Blackout calendars, written as YAML."""

from fastapi import APIRouter, Response

from jobs.formats.yaml.writer import write_yaml
from jobs.model.calendars import Calendar
from jobs.web.console.guards import SignedIn, WithCalendar
from jobs.web.console.request import FORM_ERRORS
from jobs.web.console.yaml_input import read_fields

router = APIRouter()


@router.get("/calendars")
def calendars_page(request: SignedIn, edit: str = "") -> Response:
    calendars = request.admin.calendars.listed(request.actor)
    texts = {calendar.name: _as_yaml(calendar) for calendar in calendars}
    edited = edit if edit in texts else None
    return request.render("calendars", calendars=calendars, texts=texts, edited=edited)


@router.post("/calendars")
def put_calendar(request: WithCalendar) -> Response:
    try:
        entries = read_fields(request.form_text("entries"), at="entries")
        request.admin.calendars.put(request.actor, request.form_text("name"), entries)
    except FORM_ERRORS as error:
        return calendars_page(request.with_error(error))
    return request.redirect("/calendars", saved=1)


@router.post("/calendars/delete")
def delete_calendar(request: SignedIn) -> Response:
    request.admin.calendars.delete(request.actor, request.form_text("name"))
    return request.redirect("/calendars")


def _as_yaml(calendar: Calendar) -> str:
    return write_yaml({name: value for name, value in calendar.to_data().items() if value})
