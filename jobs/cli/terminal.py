"""How commands write: results on standard output, everything else on standard error."""

import json
from typing import Annotated, Any

import typer
from rich.console import Console

from jobs.i18n import _

JsonOption = Annotated[bool, typer.Option("--json", help=_("Write JSON, for scripts."))]

# Without markup, a job named "[red]" is shown as it is.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_json(data: Any) -> None:
    print(json.dumps(data, ensure_ascii=False, indent=2))


def warn(warning: object) -> None:
    err.print(_("warning: {text}").format(text=warning), style="yellow")


def print_error(error: object) -> None:
    for line in str(error).splitlines():
        err.print(_("error: {text}").format(text=line), style="red")
