"""`jobclock calendars`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobs.cli.options import JsonOption, NameArgument, list_command
from jobs.cli.remote import connect
from jobs.cli.tables import print_list
from jobs.cli.terminal import say_removed, warn
from jobs.errors import BadValueError, InvalidInputError
from jobs.i18n import _

if TYPE_CHECKING:
    from jobs.model.calendars import Calendar

calendars = typer.Typer(help=_("List, set and remove blackout calendars."))

commands = typer.Typer()
commands.add_typer(calendars, name="calendars")


@list_command(calendars)
def list_calendars(as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_calendars(client.calendars(), as_json=as_json)


@calendars.command("set", help=_("Create or replace a calendar. Each option can be repeated."))
def set_calendar(
    name: NameArgument,
    dates: Annotated[list[str] | None, typer.Option("--date", metavar="DATE")] = None,
    ranges: Annotated[list[str] | None, typer.Option("--range", metavar="START/END")] = None,
    weekly: Annotated[list[str] | None, typer.Option(metavar="'sat,sun 22:00-06:00'")] = None,
    yearly: Annotated[list[str] | None, typer.Option(metavar="MM-DD")] = None,
    holidays: Annotated[list[str] | None, typer.Option(metavar="DE|DE-BY")] = None,
    ics: Annotated[str | None, typer.Option(metavar="FILE")] = None,
    ics_include: Annotated[list[str] | None, typer.Option(metavar="TEXT")] = None,
    ics_exclude: Annotated[list[str] | None, typer.Option(metavar="TEXT")] = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    as_json: JsonOption = False,
) -> None:
    from jobs.formats.named_files import read_filled_file
    from jobs.model import limits

    try:
        text = ics and read_filled_file(Path(ics), limits.ICS_BYTES)
    except BadValueError as error:
        raise InvalidInputError.at("--ics", error.message) from None
    newer: dict[str, Any] = {
        "yearly": yearly,
        "holidays": holidays,
        "ics": text,
        "ics_include": ics_include,
        "ics_exclude": ics_exclude,
    }
    with connect() as client:
        saved = client.set_calendar(
            name,
            dates=dates or [],
            ranges=[_span(text, "/") for text in ranges or []],
            weekly=[_window(text) for text in weekly or []],
            description=description,
            # A service of release 0.1.0 refuses these, even if they are empty.
            **{field: value for field, value in newer.items() if value or value == ""},
        )
    _print_calendars([saved], as_json=as_json)


@calendars.command("remove", help=_("Remove one, by its name."))
def remove_calendar(name: NameArgument) -> None:
    with connect() as client:
        client.delete_calendar(name)
    say_removed(name)


def _span(text: str, separator: str) -> dict[str, str]:
    start, _separator, end = text.partition(separator)
    return {"start": start, "end": end}


def _window(text: str) -> dict[str, object]:
    """Parse a weekly window, which has days, hours or both: `sat,sun 22:00-06:00`."""
    hours_from = next((index for index, letter in enumerate(text) if letter.isdigit()), len(text))
    days, hours = text[:hours_from].replace(",", " ").split(), text[hours_from:]
    # A text with neither gives an empty list of days, which is refused rather than read as
    # "always".
    return {**({"days": days} if days or not hours else {}), **(_span(hours, "-") if hours else {})}


def _print_calendars(found: Iterable["Calendar"], *, as_json: bool) -> None:
    found = list(found)
    print_list(found, {_("Name"): lambda each: each.name, _("Blackout"): _entries}, as_json=as_json)
    for calendar in found:
        for warning in calendar.warnings:
            warn(warning.detail)


def _entries(calendar: "Calendar") -> str:
    if calendar.unreadable:
        return calendar.unreadable.detail
    return "; ".join(
        [
            *map(str, [*calendar.holidays, *calendar.yearly, *calendar.dates]),
            *(["iCalendar"] if calendar.ics else []),
            *(f"{each.start.isoformat()}/{each.end.isoformat()}" for each in calendar.ranges),
            *(f"{','.join(each.days)} {each.start}-{each.end}" for each in calendar.weekly),
        ]
    )
