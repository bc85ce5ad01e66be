"""Commands about the installation on this machine. They need no running service."""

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

_PRIVATE_SETTINGS = {"JOBCLOCK_DB", "JOBCLOCK_SECRET_KEY", "JOBCLOCK_ADMIN_TOKEN"}
_CLIENT_SETTINGS = {"JOBCLOCK_URL", "JOBCLOCK_TOKEN"}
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
) -> None:
    from jobs.service.systemd import unit
    from jobs.settings import Settings

    settings = Settings.load()
    env = {
        name: value
        for name, value in sorted(os.environ.items())
        if name in ("PATH", "LANG") or name.startswith("JOBCLOCK_")
    }
    if private := sorted(env.keys() & _PRIVATE_SETTINGS):
        advice = _(
            "Anyone can read a unit. Put these into /etc/default/jobclock, with mode 0600: {names}"
        )
        warn(advice.format(names=", ".join(private)))
    public = {name: env[name] for name in env if name not in _PRIVATE_SETTINGS | _CLIENT_SETTINGS}
    text = unit(
        [sys.executable, "-P", "-m", "jobs", "serve", *(arguments or [])],
        user=getpass.getuser(),
        workdir=str(Path.cwd()),
        env=public | {"JOBCLOCK_HOME": str(settings.home)},
        grace=settings.shutdown_grace,
    )
    print(text, end="")
