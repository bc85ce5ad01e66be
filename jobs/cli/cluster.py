"""Commands for nodes and pools."""

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from jobs.cli.jobs import say_removed
from jobs.cli.remote import NameArgument, connect
from jobs.cli.terminal import JsonOption, coloured, print_list, progress
from jobs.i18n import _

if TYPE_CHECKING:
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
            ids = {each.id for each in named}
            with progress(_("Waiting for the service")):
                while True:
                    named = [each for each in client.nodes() if each.id in ids]
                    if not any(each.busy and each.present for each in named):
                        break
                    time.sleep(_POLL_SECONDS)
    _print_nodes(named, as_json=as_json)


@pools.callback(invoke_without_command=True)
@pools.command("list")
def list_pools(context: typer.Context, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand:
        return
    with connect() as client:
        _print_pools(client.pools(), as_json=as_json)


@pools.command("set")
def set_pool(
    name: NameArgument,
    limit: Annotated[int, typer.Argument(metavar="LIMIT")],
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        _print_pools([client.set_pool(name, limit)], as_json=as_json)


@pools.command("remove")
def remove_pool(name: NameArgument) -> None:
    with connect() as client:
        client.delete_pool(name)
    say_removed(name)


def _print_nodes(nodes: Iterable["Node"], *, as_json: bool) -> None:
    print_list(
        nodes,
        {
            _("Node"): lambda node: node.name,
            _("State"): lambda node: coloured(node.state),
            _("Slots"): lambda node: f"{node.busy}/{node.slots}",
            _("Last seen"): lambda node: node.heartbeat_at,
            _("Version"): lambda node: node.version,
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
            _("Running"): lambda pool: pool.running,
            _("Queued"): lambda pool: pool.queued,
        },
        as_json=as_json,
    )
