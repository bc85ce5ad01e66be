"""`jobclock calls`."""

from typing import Annotated, Any

import typer

from jobs.cli.options import DurationOption, JsonOption, LimitOption, TimeOption, split_assignment
from jobs.cli.remote import JobArgument, connect
from jobs.cli.tables import print_list
from jobs.cli.terminal import PLAIN, print_json, say
from jobs.errors import InvalidInputError
from jobs.i18n import _, format_number
from jobs.messages import excerpt, message
from jobs.model.typed_json import parse_json

commands = typer.Typer()
calls = typer.Typer(no_args_is_help=True)
commands.add_typer(calls, name="calls", help=_("Run a job once at a later time."))

JsonValue = Annotated[str | None, typer.Option(metavar="JSON")]


@calls.command("list", help=_("List the calls that wait, in the order in which they are due."))
def list_calls(
    job: JobArgument,
    search: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    limit: LimitOption = 20,
    as_json: JsonOption = False,
) -> None:
    with connect() as client:
        found = list(client.calls(job, search=search, limit=limit or None))
    columns = {
        _("Key"): lambda call: call.key,
        _("Due"): lambda call: call.due_at,
        _("Arguments"): lambda call: excerpt(call.inputs_in_brief()),
    }
    print_list(found, columns, as_json=as_json)


@calls.command(help=_("Schedule a call"))
def add(
    job: JobArgument,
    at: TimeOption = None,
    delay: DurationOption = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="KEY", help=_("A name by which to find and cancel it.")),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help=_("Replace a call that waits with this key."))
    ] = False,
    param: Annotated[list[str] | None, typer.Option("--param", "-p", metavar="NAME=VALUE")] = None,
    args: JsonValue = None,
    kwargs: JsonValue = None,
    as_json: JsonOption = False,
) -> None:
    inputs: dict[str, Any] = {
        "params": dict(split_assignment(each, "--param") for each in param or []),
        "args": parse_json(args or "[]", "--args"),
        "kwargs": parse_json(kwargs or "{}", "--kwargs"),
    }
    with connect() as client:
        call = client.schedule(job, at=at, delay=delay, key=key, replace=replace, **inputs)
    if as_json:
        print_json(call)
    else:
        say(str(call.outcome()), PLAIN if call.created else "yellow")


@calls.command(help=_("Cancel a call that has not begun."))
def cancel(
    job: JobArgument,
    key: Annotated[str | None, typer.Argument(metavar="[KEY]")] = None,
    every: Annotated[bool, typer.Option("--all", help=_("Cancel all of the job's calls."))] = False,
) -> None:
    if bool(key) == every:
        raise InvalidInputError.at("", message("key_or_all", "Give either a key or --all."))
    with connect() as client:
        if key:
            client.cancel_call(job, key)
            say(_("Cancelled the call “{key}”.").format(key=key))
        else:
            count = client.cancel_calls(job)
            say(_("Cancelled calls: {count}.").format(count=format_number(count)))
