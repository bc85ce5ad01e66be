"""Reads and rewrites the lists of docs/public-surface.md, and leaves its sentences alone.

Under each heading, one `text` block has entries of three forms, whose further lines are indented:

    name(argument, argument)
    name: part, part
    word, word
"""

import re
import textwrap
from pathlib import Path

from tools.surface.comparing import CALL, PLAIN, Entries, Surface

PATH = Path(__file__).parents[2] / "docs" / "public-surface.md"

_SECTION = re.compile(
    r"(?P<start>^## (?P<heading>[^\n]+)\n(?:(?!^## ).)*?^```text\n)(?P<block>.*?)(?=^```$)",
    re.DOTALL | re.MULTILINE,
)
_WIDTH = 100


def read(text: str) -> Surface:
    return {found["heading"]: _entries(found["block"]) for found in _SECTION.finditer(text)}


def rewritten(text: str, surface: Surface) -> str:
    return _SECTION.sub(lambda found: found["start"] + _block(surface[found["heading"]]), text)


def _entries(block: str) -> Entries:
    lines = re.sub(r"(?<=,)\n *", " ", block).splitlines()
    entries = {}
    for line in lines:
        if call := re.fullmatch(r"([\w.]+)\((.*)\)", line):
            name, parts = call[1] + CALL, call[2]
        elif len(lines) == 1 and ": " not in line:
            name, parts = PLAIN, line
        else:
            name, _, parts = line.partition(": ")
        entries[name] = parts.split(", ") if parts else []
    return entries


def _block(entries: Entries) -> str:
    return "".join(_lines(name, entries[name]) for name in sorted(entries, key=_place))


def _place(name: str) -> list[str]:
    """A route sorts by its path, and a class comes before its methods."""
    if route := re.fullmatch(r"([A-Z]+) (/.*)", name):
        return [route[2], route[1]]
    return [name]


def _lines(name: str, parts: list[str]) -> str:
    listed = ", ".join(parts)
    if name.endswith(CALL):
        line = f"{name.removesuffix(CALL)}({listed})"
    else:
        line = ": ".join(filter(None, [name, listed]))
    # A line may break only after a comma, so the other spaces are hidden from textwrap.
    wrapped = textwrap.fill(
        re.sub(r"(?<!,) ", "\0", line),
        _WIDTH,
        subsequent_indent="" if name == PLAIN else "    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return wrapped.replace("\0", " ") + "\n"
