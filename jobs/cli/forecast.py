"""`jobclock forecast`."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import FromOption, JsonOption, ToOption, local_moment
from jobs.cli.remote import OptionalJobArgument, connect
from jobs.cli.tables import print_list
from jobs.cli.terminal import local_time, note, print_json, warn
from jobs.i18n import _, format_number

if TYPE_CHECKING:
    from jobs.model.forecast import ForecastItem

commands = typer.Typer()


@commands.command(help=_("Show what is due next, across all jobs."))
def forecast(
    job: OptionalJobArgument = None,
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


def _usual_duration(item: "ForecastItem") -> timedelta | None:
    return None if item.usual_seconds is None else timedelta(seconds=item.usual_seconds)
