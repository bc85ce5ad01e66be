"""Registers the commands. Each imports what it needs when it runs, so that --help is quick."""

import gc
import io
import sys
from typing import Annotated

import typer

from jobs import __version__
from jobs.cli import (
    access,
    alerts,
    apply,
    backfill,
    calendars,
    calls,
    check,
    cluster,
    convert,
    database,
    editing,
    export,
    forecast,
    history,
    hooks,
    installation,
    job_state,
    jobs,
    next_times,
    runs,
    serve,
    starting,
    status,
    steps,
    teams,
    users,
)
from jobs.cli.help import GroupedCommands
from jobs.cli.terminal import print_error
from jobs.errors import InvalidInputError, JobclockError
from jobs.i18n import _
from jobs.messages import message

app = typer.Typer(
    name="jobclock",
    cls=GroupedCommands,
    help=_("Run stored jobs on their schedules, and account for every due time."),
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    serve,
    jobs,
    editing,
    runs,
    history,
    apply,
    export,
    next_times,
    convert,
    alerts,
    backfill,
    forecast,
    calendars,
    calls,
    check,
    cluster,
    access,
    database,
    installation,
    job_state,
    starting,
    status,
    steps,
    teams,
    hooks,
    users,
):
    app.add_typer(module.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"jobclock {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help=_("Show the version.")
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    # With the default threshold, a long list of jobs is searched for cycles again and again.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON and job files are UTF-8 in any locale.
    try:
        app(prog_name="jobclock")
    except JobclockError as error:
        print_error(error)
        sys.exit(2 if isinstance(error, InvalidInputError) else 1)
    except UnicodeError:  # An argument or standard input was in another encoding.
        print_error(message("not_unicode", "This is not valid Unicode text."))
        sys.exit(2)
