"""`jobclock teams`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import JsonOption, NameArgument, list_command, split_assignment
from jobs.cli.remote import connect
from jobs.cli.tables import print_list
from jobs.cli.terminal import say_removed
from jobs.i18n import _, terms

if TYPE_CHECKING:
    from jobs.model.teams import Team

teams = typer.Typer(help=_("List, set and remove teams."))
commands = typer.Typer()
commands.add_typer(teams, name="teams")


@list_command(teams)
def list_teams(as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_teams(client.teams(), as_json=as_json)


@teams.command(
    "set", help=_("Create a team, or change these of its settings. An empty value clears one.")
)
def set_team(
    name: NameArgument,
    user: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help=_("A Unix user that only this team has. The service must run as root."),
        ),
    ] = None,
    labels: Annotated[list[str] | None, typer.Option("--label", metavar="LABEL")] = None,
    pools: Annotated[list[str] | None, typer.Option("--pool", metavar="POOL")] = None,
    groups: Annotated[list[str] | None, typer.Option("--group", metavar="GROUP=ROLE")] = None,
    trusted: Annotated[
        bool | None,
        typer.Option(
            help=_("Its scripts may run as the service's user, and so can read everything.")
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    from jobs.model.fields import normal_name

    name = normal_name(name.strip())
    with connect() as client:
        old = next((each for each in client.teams() if each.name == name), None)
        fields = old.to_data() if old else {}
        if user is not None:
            fields["user"] = user or None
        if trusted is not None:
            fields["trusted"] = trusted
        for field, given in (("labels", labels), ("pools", pools)):
            if given:
                fields[field] = list(filter(None, given))
        if groups:
            fields["groups"] = dict(map(_group_and_role, filter(None, groups)))
        saved = client.set_team(name, expected_version=old.version if old else "", **fields)
    _print_teams([saved], as_json=as_json)


@teams.command("remove", help=_("Remove one, by its name."))
def remove_team(name: NameArgument) -> None:
    with connect() as client:
        client.delete_team(name)
    say_removed(name)


def roles_in_words(roles: Mapping[str, str]) -> str:
    return ", ".join(f"{name}: {terms.role(role)}" for name, role in roles.items())


def _group_and_role(text: str) -> tuple[str, str]:
    """A group's name may have an = of its own, as in LDAP."""
    split_assignment(text, "--group")
    group, _equals, role = text.rpartition("=")
    return group, role


def _print_teams(found: Iterable["Team"], *, as_json: bool) -> None:
    print_list(
        found,
        {
            _("Team"): lambda team: team.name,
            _("Run as user"): lambda team: team.user,
            _("Trusted"): lambda team: "✓" if team.trusted else None,
            _("Labels"): lambda team: ", ".join(team.labels),
            _("Pools"): lambda team: ", ".join(team.pools),
            _("Groups"): lambda team: roles_in_words(team.groups),
        },
        as_json=as_json,
    )
