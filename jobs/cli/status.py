"""`jobclock status`: is all well?"""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from jobs.cli.options import JsonOption
from jobs.cli.remote import connect
from jobs.cli.tables import print_rows
from jobs.cli.terminal import print_error, print_json, say
from jobs.errors import JobclockError, UnavailableError
from jobs.i18n import _, format_number, terms

if TYPE_CHECKING:
    from jobs.model.attention import Attention, Concerns

# These are the codes of Nagios's plug-ins, which most monitors read.
_EXIT_CODES = {"ok": 0, "warning": 1, "problem": 2}
_CANNOT_TELL = 3
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}

commands = typer.Typer()


class _ForMonitors(TyperCommand):
    def parse_args(self, *arguments: Any) -> list[str]:
        try:
            return super().parse_args(*arguments)
        except Exception as error:  # Typer keeps the class of its usage errors private.
            if getattr(error, "exit_code", None) == _EXIT_CODES["problem"]:
                vars(error)["exit_code"] = _CANNOT_TELL
            raise


@commands.command(
    cls=_ForMonitors,
    help=_("Say whether all is well. Exit codes: 0 well, 1 warning, 2 problem, 3 unknown."),
)
def status(
    limit: Annotated[
        int, typer.Option("--limit", "-n", metavar="N", help=_("How many of each kind to show."))
    ] = 5,
    as_json: JsonOption = False,
) -> None:
    try:
        with connect(timeout=10) as client:
            attention = client.attention(limit=limit)
    except JobclockError as error:
        # A monitor shows the first line of standard output, and often drops standard error.
        (print_error if as_json else say)(error)
        is_down = isinstance(error, UnavailableError)
        raise typer.Exit(_EXIT_CODES["problem"] if is_down else _CANNOT_TELL) from None
    if as_json:
        print_json(attention)
    else:
        say(_summary(attention), _COLOURS.get(attention.severity, "red"))
        for concerns in attention.concerns:
            _print_concerns(concerns)
    raise typer.Exit(_EXIT_CODES.get(attention.severity, _CANNOT_TELL))


def _summary(attention: "Attention") -> str:
    if attention.concerns:
        return " ".join(
            _("{kind}: {count}.").format(
                kind=terms.concern(each.kind), count=format_number(each.total)
            )
            for each in attention.concerns
        )
    return _("All is well. Jobs: {jobs}. Nodes: {nodes}.").format(
        jobs=format_number(attention.jobs), nodes=format_number(attention.nodes)
    )


def _print_concerns(concerns: "Concerns") -> None:
    say("")
    say(terms.concern(concerns.kind), f"bold {_COLOURS.get(concerns.severity, 'red')}")
    print_rows(
        [
            f"  {each.subject}",
            each.run_id and _("Run {run}").format(run=each.run_id),
            each.at,
            each.reason.detail,
        ]
        for each in concerns.items
    )
    if more := concerns.total - len(concerns.items):
        say("  " + _("and {count} more").format(count=format_number(more)), "dim")
