"""Commands for calendars, backfills and the forecast."""

import sys
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.jobs import say_removed
from jobs.cli.remote import JobArgument, NameArgument, connect, local_moment
from jobs.cli.terminal import JsonOption, local_time, note, print_json, print_list, say, warn
from jobs.errors import InvalidInputError
from jobs.i18n import _, format_number
from jobs.messages import message

if TYPE_CHECKING:
    from jobs.model.backfill import Backfill
    from jobs.model.calendars import Calendar
    from jobs.model.forecast import ForecastItem

calendars = typer.Typer(help=_("List, set and remove blackout calendars."))

commands = typer.Typer()
commands.add_typer(calendars, name="calendars")

FromOption = Annotated[str | None, typer.Option("--from", "--since", metavar="TIME")]
ToOption = Annotated[str | None, typer.Option("--to", "--until", metavar="TIME")]


@commands.command(help=_("Run a job for past due times, in order."))
def backfill(
    job: JobArgument,
    since: FromOption = None,
    until: ToOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help=_("Only count them."))] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help=_("Start without asking."))] = False,
    stop: Annotated[bool, typer.Option("--stop", help=_("Stop the job's backfill."))] = False,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        if stop:
            stopped = client.stop_backfill(job)
            if as_json:
                print_json(stopped)
            else:
                say(_("No more of the backfill will run."))
            return
        if since is None:
            raise InvalidInputError.at("--from", message("required", "This field is required."))
        plan = client.backfill(job, since, until, dry_run=True)
        (note if as_json else say)(_in_words(plan))
        if plan.first and plan.last and not dry_run:
            if not yes:
                _confirm()
            # Exactly the times that were shown, however long the answer took.
            plan = client.backfill(job, plan.first, plan.last)
            note(_("The backfill has started. To end it, repeat this command with --stop."), "dim")
    if as_json:
        print_json(plan)


@commands.command(help=_("Show what is due next, across all jobs."))
def forecast(
    job: Annotated[str | None, typer.Argument(metavar="[JOB]")] = None,
    since: FromOption = None,
    until: ToOption = None,
    tag: Annotated[str | None, typer.Option(metavar="TAG")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", metavar="N")] = 20,
    as_json: JsonOption = False,
) -> None:
    start, end = local_moment(since, "--from"), local_moment(until, "--to")
    with connect() as client:
        found = client.forecast(job, since=start, until=end, tag=tag, limit=limit)
    if as_json:
        print_json(found)
        return
    print_list(
        found.items,
        {
            _("Due"): lambda item: item.due_at,
            _("Job"): lambda item: item.job,
            _("Usual duration"): _usual_duration,
            _("Blackout"): lambda item: item.blackout,
        },
        as_json=False,
    )
    total = _("Runs due before {time}: {count}.")
    note(total.format(time=local_time(found.until), count=format_number(found.total)))
    if not found.complete:
        warn(_("Too much is due to look further ahead. Choose a job or a tag."))


@calendars.callback(invoke_without_command=True)
@calendars.command("list")
def list_calendars(context: typer.Context, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand:
        return
    with connect() as client:
        _print_calendars(client.calendars(), as_json=as_json)


@calendars.command("set", help=_("Create or replace a calendar. Each option can be repeated."))
def set_calendar(
    name: NameArgument,
    dates: Annotated[list[str] | None, typer.Option("--date", metavar="DATE")] = None,
    ranges: Annotated[list[str] | None, typer.Option("--range", metavar="START/END")] = None,
    weekly: Annotated[list[str] | None, typer.Option(metavar="'sat,sun 22:00-06:00'")] = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        saved = client.set_calendar(
            name,
            dates=dates or [],
            ranges=[_span(text, "/") for text in ranges or []],
            weekly=[_window(text) for text in weekly or []],
            description=description,
        )
    _print_calendars([saved], as_json=as_json)


@calendars.command("remove")
def remove_calendar(name: NameArgument) -> None:
    with connect() as client:
        client.delete_calendar(name)
    say_removed(name)


def _in_words(plan: "Backfill") -> str:
    if not (plan.first and plan.last):
        return _("The job has no due time in this span.")
    return _("Due times from {first} to {last}: {count}.").format(
        first=local_time(plan.first), last=local_time(plan.last), count=format_number(plan.count)
    )


def _confirm() -> None:
    if not sys.stdin.isatty():
        refusal = message("needs_yes", "There is no terminal to ask at. Add --yes to start.")
        raise InvalidInputError.at("", refusal)
    typer.confirm(_("Run them?"), abort=True, err=True)


def _usual_duration(item: "ForecastItem") -> str | None:
    from jobs.schedule.durations import write_duration

    if (seconds := item.usual_seconds) is None:
        return None
    return write_duration(timedelta(seconds=round(seconds, 3 if seconds < 1 else 0)))


def _span(text: str, separator: str) -> dict[str, str]:
    start, _separator, end = text.partition(separator)
    return {"start": start, "end": end}


def _window(text: str) -> dict[str, object]:
    """Days, hours, or both: `sat,sun 22:00-06:00`."""
    hours_from = next((index for index, letter in enumerate(text) if letter.isdigit()), len(text))
    days, hours = text[:hours_from].replace(",", " ").split(), text[hours_from:]
    # With neither, the empty list of days is refused rather than read as "always".
    return {**({"days": days} if days or not hours else {}), **(_span(hours, "-") if hours else {})}


def _print_calendars(found: Iterable["Calendar"], *, as_json: bool) -> None:
    print_list(found, {_("Name"): lambda each: each.name, _("Blackout"): _entries}, as_json=as_json)


def _entries(calendar: "Calendar") -> str:
    return "; ".join(
        [
            *map(str, calendar.dates),
            *(f"{each.start.isoformat()}/{each.end.isoformat()}" for each in calendar.ranges),
            *(f"{','.join(each.days)} {each.start}-{each.end}" for each in calendar.weekly),
        ]
    )
