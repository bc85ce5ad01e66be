"""`jobclock state`."""

from typing import Annotated

import typer

from jobs.cli.options import JsonOption, split_assignment
from jobs.cli.remote import JobArgument, connect
from jobs.cli.tables import print_rows
from jobs.cli.terminal import note, print_json, warn
from jobs.i18n import _

commands = typer.Typer()


@commands.command(help=_("Show or change what a job's attempts have left for the next one."))
def state(
    job: JobArgument,
    changes: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None,
    clear: Annotated[bool, typer.Option("--clear", help=_("Remove all of it first."))] = False,
    as_json: JsonOption = False,
) -> None:
    values = dict(split_assignment(each, "NAME=VALUE") for each in changes or [])
    with connect() as client:
        found = client.state(job)
        if clear:
            found = client.set_state(job, values)
        elif values:
            found = client.set_state(job, found.values | values, expected_version=found.version)
        if (clear or values) and client.job(job).active_runs:
            warn(_("The job is active, so its script may change the state again."))
    if as_json:
        print_json(found)
    elif found.values:
        print_rows(found.values.items())
    else:
        note(_("This job has no state."))
