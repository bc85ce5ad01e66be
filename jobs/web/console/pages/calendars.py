"""Blackout calendars, written as YAML."""

from fastapi import APIRouter, Response

from jobs.formats.yaml.writer import write_yaml
from jobs.model.calendars import Calendar
from jobs.web.console.guards import SignedIn, WithCalendar
from jobs.web.console.request import MISTAKES
from jobs.web.console.yaml_input import read_fields

router = APIRouter()


@router.get("/calendars")
def calendars_page(visit: SignedIn, edit: str = "") -> Response:
    calendars = visit.admin.calendars.listed(visit.actor)
    texts = {calendar.name: _as_yaml(calendar) for calendar in calendars}
    edited = edit if edit in texts else None
    return visit.page("calendars", calendars=calendars, texts=texts, edited=edited)


@router.post("/calendars")
def put_calendar(visit: WithCalendar) -> Response:
    try:
        entries = read_fields(visit.typed("entries"), at="entries")
        visit.admin.calendars.put(visit.actor, visit.typed("name"), entries)
    except MISTAKES as error:
        return calendars_page(visit.refused(error))
    return visit.go("/calendars", saved=1)


@router.post("/calendars/delete")
def delete_calendar(visit: SignedIn) -> Response:
    visit.admin.calendars.delete(visit.actor, visit.typed("name"))
    return visit.go("/calendars")


def _as_yaml(calendar: Calendar) -> str:
    return write_yaml({name: value for name, value in calendar.to_data().items() if value})
