"""Commands about the installation on this machine. They need no running service."""

import argparse
import getpass
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import DbOption, JsonOption
from jobs.cli.terminal import print_json, say, warn
from jobs.i18n import _

commands = typer.Typer()

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


@commands.command(help=_("Check the database, clock, disk and jobs, and say what to do."))
def doctor(db: DbOption = None, as_json: JsonOption = False) -> None:
    from jobs.admin.doctor import Level, examine
    from jobs.settings import Settings

    findings = list(examine(Settings.load(db=db)))
    if as_json:
        print_json(
            [
                {"check": check, "level": level, "code": message.code, "detail": str(message)}
                for check, level, message in findings
            ]
        )
    else:
        for check, level, message in findings:
            mark, colour = _MARKS[level]
            say(f"{mark} {check}: {message}", colour)
    if any(finding.level is Level.ERROR for finding in findings):
        raise typer.Exit(1)


@commands.command(
    help=_("Print a systemd unit for this installation. Further arguments go to serve."),
    context_settings={"ignore_unknown_options": True},
)
def service(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...")] = None,
    secrets: Annotated[
        bool,
        typer.Option(
            "--secrets", help=_("Print the unit's environment file, which holds its secrets.")
        ),
    ] = False,
) -> None:
    from jobs.service.systemd import ENVIRONMENT_FILE, environment_file, unit
    from jobs.service.unit_environment import is_secret, split_environment
    from jobs.settings import Settings

    settings = Settings.load()
    env = os.environ | {"JOBCLOCK_HOME": str(settings.home)}
    arguments = arguments or []
    db, other_arguments = _take_db_option(arguments)
    if db:
        env.pop("JOBCLOCK_DB", None)
        if is_secret("JOBCLOCK_DB", db):
            env["JOBCLOCK_DB"], arguments = db, other_arguments
    public, secret = split_environment(env)
    if secrets:
        print(environment_file(secret), end="")
        return
    if secret:
        advice = _(
            "Anyone can read a unit, so it takes these from {file}: {names}. Write that file, "
            "with mode 0600, from the same command with --secrets."
        )
        warn(advice.format(file=ENVIRONMENT_FILE, names=", ".join(secret)))
    text = unit(
        [sys.executable, "-P", "-m", "jobs", "serve", *arguments],
        user=getpass.getuser(),
        workdir=str(Path.cwd()),
        env=public,
        has_secrets=bool(secret),
        grace=settings.shutdown_grace,
    )
    print(text, end="")


def _take_db_option(arguments: list[str]) -> tuple[str | None, list[str]]:
    """Return the value of `--db` and the other arguments. Typer would miss one after `--`."""
    parser = argparse.ArgumentParser(prog="jobclock service", add_help=False, allow_abbrev=False)
    parser.add_argument("--db")
    found, others = parser.parse_known_args(arguments)
    return found.db, others
