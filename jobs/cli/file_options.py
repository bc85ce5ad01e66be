"""The options of every command that reads job files."""

from typing import Annotated

import typer

from jobs.formats.format import Format
from jobs.i18n import _

FormatOption = Annotated[
    Format | None,
    typer.Option(
        "--format",
        case_sensitive=False,
        help=_("The format of the files, where their names and places do not tell."),
    ),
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
