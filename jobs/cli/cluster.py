"""Commands for nodes and pools."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.options import JsonOption, NameArgument, list_command
from jobs.cli.remote import connect
from jobs.cli.tables import coloured, print_list
from jobs.cli.terminal import progress, say_removed
from jobs.i18n import _, terms

if TYPE_CHECKING:
    from jobs.client import Client
    from jobs.model.node import Node, Pool

_POLL_SECONDS = 0.5

pools = typer.Typer(help=_("List, set and remove pools."))

commands = typer.Typer()
commands.add_typer(pools, name="pools")


@commands.command(help=_("List the nodes."))
def nodes(as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_nodes(client.nodes(), as_json=as_json)


@commands.command(help=_("Let a node finish its attempts and start no more."))
def drain(
    node: Annotated[str, typer.Argument(metavar="NODE")],
    wait: Annotated[bool, typer.Option("--wait", "-w", help=_("Wait until it is idle."))] = False,
    undo: Annotated[bool, typer.Option("--undo", help=_("Let it start attempts again."))] = False,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        named = client.undrain(node) if undo else client.drain(node)
        if wait and not undo:
            with progress(_("Waiting for the service")):
                named = _once_idle(client, {each.id for each in named})
    _print_nodes(named, as_json=as_json)


@list_command(pools)
def list_pools(as_json: JsonOption = False) -> None:
    with connect() as client:
        _print_pools(client.pools(), as_json=as_json)


@pools.command("set", help=_("Create a pool, or change its limit."))
def set_pool(
    name: NameArgument,
    limit: Annotated[int, typer.Argument(metavar="LIMIT")],
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        _print_pools([client.set_pool(name, limit)], as_json=as_json)


@pools.command("remove", help=_("Remove one, by its name."))
def remove_pool(name: NameArgument) -> None:
    with connect() as client:
        client.delete_pool(name)
    say_removed(name)


def _once_idle(client: "Client", ids: set[str]) -> list["Node"]:
    while True:
        found = [node for node in client.nodes() if node.id in ids]
        if not any(node.busy and node.present for node in found):
            return found
        time.sleep(_POLL_SECONDS)


def _print_nodes(nodes: Iterable["Node"], *, as_json: bool) -> None:
    print_list(
        nodes,
        {
            _("Node"): lambda node: node.name,
            _("State"): lambda node: coloured(node.state, terms.node_state),
            _("Slots"): lambda node: f"{node.busy}/{node.slots}",
            _("Last seen"): lambda node: node.heartbeat_at,
            _("Version"): lambda node: node.version,
            _("Zone data"): lambda node: node.zone_data,
            _("Labels"): lambda node: ", ".join(node.labels),
        },
        as_json=as_json,
    )


def _print_pools(pools: Iterable["Pool"], *, as_json: bool) -> None:
    print_list(
        pools,
        {
            _("Pool"): lambda pool: pool.name,
            _("Limit"): lambda pool: pool.limit,
            _("In use"): lambda pool: pool.running,
            _("Waiting"): lambda pool: pool.queued,
        },
        as_json=as_json,
    )
