"""`jobclock tokens` and `jobclock secrets`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import (
    DurationOption,
    InTeamOption,
    JsonOption,
    NameArgument,
    RoleOption,
    TeamOption,
    list_command,
)
from jobs.cli.remote import connect
from jobs.cli.tables import print_list
from jobs.cli.terminal import note, print_json, read_hidden, say, say_removed, warn
from jobs.errors import InvalidInputError, SetupError
from jobs.i18n import _, terms
from jobs.messages import message
from jobs.model import refusals

if TYPE_CHECKING:
    from jobs.model.access import Token

tokens = typer.Typer(help=_("List, create and revoke API tokens."))
secrets = typer.Typer(help=_("List, set and remove secrets."))

commands = typer.Typer()
commands.add_typer(tokens, name="tokens")
commands.add_typer(secrets, name="secrets")


@list_command(tokens)
def list_tokens(as_json: JsonOption = False) -> None:
    with connect() as client:
        found = list(client.tokens())
        any_is_limited = any(each.team or each.jobs is not None for each in found)
        print_list(
            found,
            {
                _("Name"): lambda token: token.name,
                _("Role"): lambda token: terms.role(token.role),
                **({_("Only for"): _scope_of} if any_is_limited else {}),
                _("Created"): lambda token: token.created_at,
                _("By"): lambda token: token.created_by,
                _("Expires"): lambda token: token.expires_at,
            },
            as_json=as_json,
        )


@tokens.command("create", help=_("Create a token, and show it once."))
def create_token(
    name: NameArgument,
    role: RoleOption,
    expires_in: DurationOption = None,
    team: InTeamOption = None,
    jobs: Annotated[
        list[str] | None,
        typer.Option(
            "--job", metavar="JOB", help=_("The role holds only for this job. Repeat it for more.")
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        created = client.create_token(
            name, role, expires_in=expires_in, team=team, jobs=jobs or None
        )
    if as_json:
        print_json(created)
    else:
        say(created.token)
        note(_("Copy this token now. It will not be shown again."), "dim")


@tokens.command("revoke", help=_("Revoke a token."))
def revoke_token(name: NameArgument) -> None:
    with connect() as client:
        client.revoke_token(name)
    say_removed(name)


@tokens.command(help=_("Replace the admin token in this machine's data folder."))
def reset_admin() -> None:
    from jobs.home import ADMIN_TOKEN, new_key
    from jobs.settings import ClientSettings

    settings = ClientSettings.load()
    if settings.admin_token:
        raise SetupError(
            message(
                "admin_token_is_a_setting",
                "JOBCLOCK_ADMIN_TOKEN sets the admin token. Change it, and restart the service.",
            )
        )
    home, token = settings.data_folder, new_key()
    home.write(ADMIN_TOKEN, token)
    if os.geteuid() == 0:  # Under sudo, the service's own user must still be able to read the file.
        os.chown(home.path / ADMIN_TOKEN, home.path.stat().st_uid, -1, follow_symlinks=False)
    say(token)


@list_command(secrets)
def list_secrets(as_json: JsonOption = False) -> None:
    with connect() as client:
        print_list(
            client.secrets(),
            {
                _("Name"): lambda secret: secret.full_name,
                _("Last changed"): lambda secret: secret.updated_at,
                _("By"): lambda secret: secret.updated_by,
            },
            as_json=as_json,
        )


@secrets.command("set", help=_("Set a secret from a prompt or from standard input."))
def set_secret(name: NameArgument, team: TeamOption = None) -> None:
    with connect() as client:
        saved = client.set_secret(name, read_secret(), team=team)
    say(_("Saved “{name}”.").format(name=saved.full_name))


@secrets.command("remove", help=_("Remove one, by its name."))
def remove_secret(name: NameArgument, team: TeamOption = None) -> None:
    with connect() as client:
        warnings = client.delete_secret(name, team=team)
    say_removed(name)
    for warning in warnings:
        warn(warning.detail)


def read_secret() -> str:
    text = read_hidden(_("Value"))
    # The newline that `echo` adds is not part of a password, but a key of several lines keeps its
    # last one.
    line = text.removesuffix("\n").removesuffix("\r")
    if not line:  # Empty input most likely means that the command before the pipe failed.
        raise InvalidInputError.at("value", refusals.EMPTY)
    return text if "\n" in line else line


def _scope_of(token: "Token") -> str:
    return token.team or ("" if token.jobs is None else ", ".join(token.jobs) or "∅")
