"""The arguments and options that several commands take, and how their texts are read."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated

import typer

from jobs.errors import BadValueError, InvalidInputError
from jobs.formats.format import Format
from jobs.i18n import _
from jobs.model import refusals


def refuse_empty(option: typer.CallbackParam, text: str | None) -> str | None:
    """An empty team, as from a variable that is not set, would mean the whole installation."""
    if text is not None and not text.strip():
        raise InvalidInputError.at(option.opts[0], refusals.EMPTY)
    return text


JsonOption = Annotated[bool, typer.Option("--json", help=_("Write JSON, for scripts."))]
NameArgument = Annotated[str, typer.Argument(metavar="NAME")]
NameOption = Annotated[str | None, typer.Option(metavar="NAME")]
RoleOption = Annotated[str, typer.Option(metavar="viewer|operator|admin")]
TeamOption = Annotated[str | None, typer.Option("--team", metavar="TEAM", callback=refuse_empty)]
InTeamOption = Annotated[
    str | None,
    typer.Option(
        metavar="TEAM", callback=refuse_empty, help=_("The role holds only in this team.")
    ),
]
TimeOption = Annotated[str | None, typer.Option(metavar="TIME")]
FromOption = Annotated[str | None, typer.Option("--from", "--since", metavar="TIME")]
ToOption = Annotated[str | None, typer.Option("--to", "--until", metavar="TIME")]
DurationOption = Annotated[str | None, typer.Option(metavar="DURATION")]
ForOption = Annotated[
    str | None,
    typer.Option("--for", metavar="DURATION", help=_("End it after this long, such as 2h.")),
]
UntilOption = Annotated[str | None, typer.Option(metavar="TIME", help=_("End it at this time."))]
ZoneOption = Annotated[str | None, typer.Option(metavar="ZONE")]
LocalZoneOption = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help=_("An IANA time zone. The default is this machine's.")),
]
LimitOption = Annotated[
    int, typer.Option("--limit", "-n", min=0, help=_("How many to show; 0 shows all."))
]
DbOption = Annotated[
    str | None,
    typer.Option("--db", help=_("An SQLAlchemy URL. The default is SQLite in the data folder.")),
]

FilesArgument = Annotated[
    list[str],
    typer.Argument(metavar="FILE...", help=_("Files, folders, or - for standard input.")),
]
FormatOption = Annotated[
    Format | None,
    typer.Option(
        "--format",
        case_sensitive=False,
        help=_("The format of the files, where their names and places do not tell."),
    ),
]
EnvironmentOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=_("Lay this one of the files' environments over the rest.")),
]
RecursiveOption = Annotated[
    bool, typer.Option("--recursive", help=_("Read the job files in subfolders too."))
]
UserOption = Annotated[
    str | None, typer.Option("--user", help=_("The user who runs the jobs of a user crontab."))
]
FessUrlOption = Annotated[
    str | None,
    typer.Option(
        "--fess-url",
        metavar="URL",
        help=_("The Fess in which to start those jobs of a backup that can run only there."),
    ),
]


def list_command(group: typer.Typer) -> Callable[[Callable[[bool], None]], object]:
    """Register a function as the group's `list` command, which is also the group's default."""

    def register(show: Callable[[bool], None]) -> object:
        @group.callback(invoke_without_command=True)
        def by_default(context: typer.Context, as_json: JsonOption = False) -> None:
            if not context.invoked_subcommand:
                show(as_json)

        return group.command("list", help=_("List them. This is the default."))(show)

    return register


def local_moment(text: str | None, option: str) -> datetime | None:
    """Parse a time. Without an offset it is in this machine's zone, as in the tables."""
    from jobs.model.fields import parse_moment

    try:
        return None if text is None else parse_moment(text).astimezone()
    except BadValueError as error:
        raise InvalidInputError.at(option, error.message) from None


def split_assignment(text: str, option: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise InvalidInputError.at(option, refusals.not_an_assignment(text))
    return name, value
