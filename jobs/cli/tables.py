"""Lists as tables: one line for each item, never wrapped or cut, so that grep works."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from jobs.cli.terminal import PLAIN, escaped, print_json, print_segments
from jobs.i18n import format_distance

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")

_COLOURS = {
    **dict.fromkeys(("succeeded", "live"), "green"),
    **dict.fromkeys(("failed", "timed_out", "lost", "missed", "unreadable", "unexpected"), "red"),
    **dict.fromkeys(("paused", "stopped", "skipped", "draining", "awaiting_approval"), "yellow"),
    **dict.fromkeys(("queued", "running"), "cyan"),
}


def print_list(
    items: Iterable[Model], columns: Mapping[str, Callable[[Model], object]], *, as_json: bool
) -> None:
    if as_json:
        print_json(list(items))
        return
    print_table(columns, ([value_of(item) for value_of in columns.values()] for item in items))


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    first = [Segment(heading, Style(bold=True)) for heading in headings]
    print_segments(_aligned([first, *([_cell(value) for value in row] for row in rows)]))


def print_rows(rows: Iterable[Iterable[object]]) -> None:
    """Print a table that has no headings."""
    print_segments(_aligned([[_cell(value) for value in row] for row in rows]))


def coloured(state: str | None, words: Callable[[str], str]) -> Segment | None:
    if state is None:
        return None
    return Segment(escaped(words(state)), Style.parse(_COLOURS.get(state, PLAIN)))


def _cell(value: object) -> Segment:
    match value:
        case Segment():
            return value
        case datetime():
            return Segment(_time_in_words(value))
        case timedelta():
            return Segment(_rounded(value))
        case None | "":
            return Segment("-", Style.parse("dim"))
        case _:
            return Segment(escaped(str(value).replace("\t", " ")))


def _time_in_words(time: datetime) -> str:
    """Write how far off a time is, and then as much of the exact time as is needed to tell it."""
    now, local = datetime.now().astimezone(), time.astimezone()
    day = "" if local.date() == now.date() else f"{local:%Y-%m-%d} "
    seconds = f"{local::%S}" if local.second else ""
    return f"{format_distance(time - now)} ({day}{local:%H:%M}{seconds} {local:%Z})"


def _rounded(duration: timedelta) -> str:
    from jobs.schedule.durations import write_duration

    seconds = max(duration.total_seconds(), 0)
    return write_duration(timedelta(seconds=round(seconds, 3 if seconds < 1 else 0)))


def _aligned(rows: Sequence[Sequence[Segment]]) -> Iterator[Segment]:
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        for cell, width in zip(cells, widths, strict=False):
            yield from (cell, Segment(" " * (width - cell_len(cell.text) + 2)))
        yield from (last, Segment.line())
