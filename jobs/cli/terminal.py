"""How commands write: results on standard output, everything else on standard error.

Names, reasons and output come from other people and programs, so a control character in them is
shown as its escape and never reaches a terminal.
"""

import codecs
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from jobs.i18n import _

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")

JsonOption = Annotated[bool, typer.Option("--json", help=_("Write JSON, for scripts."))]

# Without markup, a job named "[red]" is shown as it is.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

# The later controls, and the marks that reorder the text after them. JSON leaves these bare.
_RARE = r"\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_IN_A_LINE = re.compile(rf"[\x00-\x08\x0a-\x1f{_RARE}]")
_IN_OUTPUT = re.compile(rf"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f{_RARE}]|\x1b(?!\[[0-9;]*m)")
_STYLES = {
    **dict.fromkeys(("succeeded", "live"), "green"),
    **dict.fromkeys(("failed", "timed_out", "lost", "missed"), "red"),
    **dict.fromkeys(("paused", "stopped", "skipped", "draining"), "yellow"),
    **dict.fromkeys(("queued", "running"), "cyan"),
}


def say(line: object, style: str | None = None) -> None:
    out.print(_escaped(str(line)), style=style)


def note(line: object, style: str | None = None) -> None:
    err.print(_escaped(str(line)), style=style)


def warn(warning: object) -> None:
    note(_("warning: {text}").format(text=warning), "yellow")


def print_error(error: object) -> None:
    for line in str(error).splitlines():
        note(_("error: {text}").format(text=line), "red")


def print_json(data: Any) -> None:
    """Plain data, models, or lists of them."""
    text = json.dumps(
        data, ensure_ascii=False, indent=2, default=lambda model: model.model_dump(mode="json")
    )
    print(re.sub(f"[{_RARE}]", lambda found: f"\\u{ord(found[0]):04x}", text))


def print_list(
    items: Iterable[Model], columns: Mapping[str, Callable[[Model], object]], *, as_json: bool
) -> None:
    """One line for each item, never wrapped or cut, so that grep works."""
    if as_json:
        print_json(list(items))
        return
    rows = [[Text(heading, "bold") for heading in columns]]
    rows += [[_cell(value_of(item)) for value_of in columns.values()] for item in items]
    widths = [max(cell_len(cell.plain) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        for cell, width in zip(row[:-1], widths, strict=False):
            cell.align("left", width)
        out.print(Text("  ").join(row))


def print_output(pieces: Iterable[bytes]) -> None:
    """A file or pipe gets every byte. A terminal gets the text and its colours."""
    if sys.stdout.isatty():
        texts = codecs.iterdecode(pieces, "utf-8", errors="replace")
        pieces = (_escaped(text, _IN_OUTPUT).encode() for text in texts)
    for piece in pieces:
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Shows at a terminal what is being waited for, and for how long."""
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as shown:
        shown.add_task(_escaped(doing))
        yield


def coloured(status: str | None) -> Text | None:
    return Text(_escaped(status), _STYLES.get(status, "")) if status else None


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _cell(value: object) -> Text:
    match value:
        case Text():
            return value
        case datetime():
            return Text(local_time(value))
        case None | "":
            return Text("-", "dim")
        case _:
            return Text(_escaped(str(value).replace("\t", " ")))


def _escaped(text: str, unsafe: re.Pattern[str] = _IN_A_LINE) -> str:
    return unsafe.sub(lambda found: ascii(found[0])[1:-1], text)
