"""Gathers the commands. Each imports what it needs when it runs, so that --help is quick."""

import sys
from typing import Annotated

import typer

import jobs
from jobs.cli import convert, database, installation, next_times, serve
from jobs.cli.terminal import print_error
from jobs.errors import InvalidInputError, JobclockError
from jobs.i18n import _

app = typer.Typer(
    name="jobclock",
    help=_("Run stored jobs on their schedules, and account for every due time."),
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (serve, next_times, convert, database, installation):
    app.add_typer(module.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"jobclock {jobs.__version__}")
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
    try:
        app(prog_name="jobclock")
    except JobclockError as error:
        print_error(error)
        sys.exit(2 if isinstance(error, InvalidInputError) else 1)
