"""`jobclock hook`."""

from typing import Annotated

import typer

from jobs.cli.access import read_secret
from jobs.cli.options import JsonOption
from jobs.cli.remote import JobArgument, connect
from jobs.cli.terminal import note, print_json, say
from jobs.i18n import _

hook = typer.Typer(
    help=_("Create or revoke the address that starts a job or takes its pings."),
    no_args_is_help=True,
)
commands = typer.Typer()
commands.add_typer(hook, name="hook")


@hook.command(
    "create", help=_("Create a job's hook, and show it once. An earlier one stops working.")
)
def create_hook(
    job: JobArgument,
    signed: Annotated[
        bool,
        typer.Option(
            "--signed",
            help=_("Require GitHub's signature. The secret comes from a prompt or standard input."),
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        created = client.create_hook(job, secret=read_secret() if signed else None)
    if as_json:
        print_json(created)
    else:
        say(created.url)
        note(_("Copy this address now. It will not be shown again."), "dim")


@hook.command("revoke", help=_("Revoke a job's hook."))
def revoke_hook(job: JobArgument) -> None:
    with connect() as client:
        client.revoke_hook(job)
    say(_("The hook is revoked."))
