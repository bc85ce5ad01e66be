"""How commands write: results on standard output, everything else on standard error.

Names, reasons and output come from other people and programs, so a control character in them is
shown as its escape and never reaches a terminal.
"""

import codecs
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from getpass import getpass
from typing import Any

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from jobs.i18n import _

PLAIN = "none"

# These consoles are given only segments, which Rich prints without reading markup or computing a
# layout.
_out = Console(soft_wrap=True)
_err = Console(soft_wrap=True, stderr=True)

# These are DEL, the C1 controls, and the marks that reorder text. JSON does not escape them.
_RARE = r"\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_IN_A_LINE = re.compile(rf"[\x00-\x08\x0a-\x1f{_RARE}]")
_IN_OUTPUT = re.compile(rf"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f{_RARE}]|\x1b(?!\[[0-9;]*m)")
_UNFINISHED_COLOUR = re.compile(r"\x1b(?:\[[0-9;]{0,60})?\Z")


def say(line: object, style: str = PLAIN) -> None:
    _out.print(_line(line, style))


def note(line: object, style: str = PLAIN) -> None:
    _err.print(_line(line, style))


def say_removed(name: str) -> None:
    say(_("Removed “{name}”.").format(name=name))


def warn(warning: object) -> None:
    note(_("warning: {text}").format(text=warning), "yellow")


def print_error(error: object) -> None:
    for line in str(error).splitlines():
        note(_("error: {text}").format(text=line), "red")


def print_json(data: Any) -> None:
    """Print plain data, a model or a list of models as JSON."""
    text = json.dumps(
        data, ensure_ascii=False, indent=2, default=lambda model: model.model_dump(mode="json")
    )
    print(re.sub(f"[{_RARE}]", lambda found: f"\\u{ord(found[0]):04x}", text))


def print_segments(segments: Iterable[Segment]) -> None:
    """Print segments whose text has been escaped already."""
    _out.print(Segments(segments))


def print_output(pieces: Iterable[bytes]) -> None:
    """Write every byte to a file or pipe, but only the text and its colours to a terminal."""
    if sys.stdout.isatty():
        texts = codecs.iterdecode(pieces, "utf-8", errors="replace")
        pieces = (escaped(text, _IN_OUTPUT).encode() for text in _with_colours_whole(texts))
    for piece in pieces:
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()


def read_hidden(prompt: str) -> str:
    """Read a secret from a prompt or standard input.

    It is not an argument, since other users and the shell's history can see those.
    """
    if sys.stdin.isatty():
        # Typer's own prompt appears before the echo is off, and so can show what is pasted.
        return getpass(f"{prompt}: ")
    return sys.stdin.buffer.read().decode("utf-8-sig")


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Show at a terminal what the command is waiting for, and for how long."""
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=_err, transient=True, disable=not _err.is_terminal) as shown:
        shown.add_task(escaped(doing))
        yield


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def escaped(text: str, unsafe: re.Pattern[str] = _IN_A_LINE) -> str:
    return unsafe.sub(lambda found: ascii(found[0])[1:-1], text)


def _line(text: object, style: str) -> Segments:
    return Segments([Segment(escaped(str(text)), Style.parse(style)), Segment.line()])


def _with_colours_whole(texts: Iterable[str]) -> Iterator[str]:
    """Yield the texts, split so that none ends inside a colour code, which would be escaped."""
    unfinished = ""
    for text in texts:
        joined = unfinished + text
        unfinished = found[0] if (found := _UNFINISHED_COLOUR.search(joined)) else ""
        yield joined.removesuffix(unfinished)
    yield unfinished
