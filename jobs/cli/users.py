"""`jobclock users`."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import InTeamOption, JsonOption, NameArgument, RoleOption, list_command
from jobs.cli.remote import connect
from jobs.cli.tables import print_list
from jobs.cli.teams import roles_in_words
from jobs.cli.terminal import read_hidden, say_removed
from jobs.errors import InvalidInputError
from jobs.i18n import _, terms
from jobs.messages import message

if TYPE_CHECKING:
    from jobs.model.user import User

users = typer.Typer(help=_("List, add, change and remove the console's users."))

commands = typer.Typer()
commands.add_typer(users, name="users")


@list_command(users)
def list_users(as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_users(client.users(), as_json=as_json)


@users.command("add", help=_("Add a user. The password comes from a prompt or standard input."))
def add_user(
    name: NameArgument, role: RoleOption, team: InTeamOption = None, as_json: JsonOption = False
) -> None:
    with connect() as client:
        role, teams = ("none", {team: role}) if team else (role, None)
        _print_users(
            [client.create_user(name, role, _read_password(), teams=teams)], as_json=as_json
        )


@users.command(help=_("Give a user another role."))
def set_role(
    name: NameArgument,
    role: Annotated[str, typer.Argument(metavar="viewer|operator|admin|none")],
    team: InTeamOption = None,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        if old := next((each for each in client.users() if team and each.name == name), None):
            teams = {
                key: each for key, each in {**old.teams, team or "": role}.items() if each != "none"
            }
            saved = client.update_user(name, teams=teams, expected_version=old.version)
        else:
            saved = client.update_user(name, role=None if team else role)
    _print_users([saved], as_json=as_json)


@users.command(help=_("Give a user a new password, and sign them out everywhere."))
def set_password(name: NameArgument, as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_users([client.update_user(name, password=_read_password())], as_json=as_json)


@users.command("remove", help=_("Remove one, by its name."))
def remove_user(name: NameArgument) -> None:
    with connect() as client:
        client.delete_user(name)
    say_removed(name)


def _read_password() -> str:
    password = read_hidden(_("Password")).rstrip("\r\n")
    if sys.stdin.isatty() and read_hidden(_("Repeat the password")) != password:
        differ = message("passwords_differ", "The two passwords differ.")
        raise InvalidInputError.at("password", differ)
    return password


def _print_users(found: Iterable["User"], *, as_json: bool) -> None:
    print_list(
        found,
        {
            _("Name"): lambda user: user.name,
            _("Role"): lambda user: ", ".join(
                filter(None, [user.role and terms.role(user.role), roles_in_words(user.teams)])
            ),
            _("Created"): lambda user: user.created_at,
            _("By"): lambda user: user.created_by,
        },
        as_json=as_json,
    )
