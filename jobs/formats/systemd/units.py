"""The settings of a unit, from its file and its drop-ins, and the syntax of their values."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.formats.named_files import read_named_file
from jobs.formats.parsed_file import UNCLOSED_QUOTE
from jobs.formats.text import normal_text
from jobs.messages import Message, message
from jobs.model import limits
from jobs.schedule.durations import bad_duration, parse_duration

# A unit in an earlier one of these hides one of the same name in a later one.
_SYSTEM_FOLDERS = [
    Path(base, "systemd/system") for base in ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib")
]
_SECONDS_IN = {
    **dict.fromkeys(["usec", "us", "µs"], 1e-6),
    **dict.fromkeys(["msec", "ms"], 1e-3),
    **dict.fromkeys(["seconds", "second", "sec", "s", ""], 1),
    **dict.fromkeys(["minutes", "minute", "min", "m"], 60),
    **dict.fromkeys(["hours", "hour", "hr", "h"], 3600),
    **dict.fromkeys(["days", "day", "d"], 86_400),
    **dict.fromkeys(["weeks", "week", "w"], 604_800),
    **dict.fromkeys(["months", "month", "M"], 2_629_800),
    **dict.fromkeys(["years", "year", "y"], 31_557_600),
}
_SPAN_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*+([^\s0-9]*+)\s*+")
_WORD = re.compile(r"""(?:[^\s"'\\]++|\\.|"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')++|(\S)""")
_QUOTED_OR_PLAIN = re.compile(
    r""""((?:[^"\\]++|\\.)*+)"|'((?:[^'\\]++|\\.)*+)'|((?:[^"'\\]++|\\.)++)"""
)
_ESCAPE = re.compile(r"""\\(?:[abfnrtv\\"']|x[0-7][0-9a-fA-F]|[01][0-7]{2}|u[0-9a-fA-F]{4}|s)""")


class Setting(NamedTuple):
    section: str
    key: str
    value: str
    file: str | None
    """It is None for the file that was given to the reader."""
    line: int

    def problem(self, text: Message) -> Problem:
        return Problem(text, self.key, self.file, self.line)


@dataclass
class Unit:
    """It notes which keys are asked for, so that the others can be named."""

    settings: list[Setting]
    _used: set[str] = field(default_factory=set)

    def each(self, key: str) -> list[Setting]:
        """An empty value clears those before it."""
        self._used.add(key)
        found: list[Setting] = []
        for setting in self.settings:
            if setting.key == key and setting.value:
                found.append(setting)
            elif setting.key == key:
                found.clear()
        return found

    def last(self, key: str) -> Setting | None:
        return next(reversed(self.each(key)), None)

    def text(self, key: str) -> str:
        return setting.value if (setting := self.last(key)) else ""

    def flag(self, key: str) -> bool:
        return self.text(key).lower() in ("1", "yes", "y", "true", "t", "on")

    def leave(self, *keys: str) -> None:
        """Say that these are not carried over after all."""
        self._used.difference_update(keys)

    def left_over(self) -> list[Setting]:
        unused = (each for each in self.settings if each.key not in self._used)
        return list({each.key: each for each in unused if each.section != "Install"}.values())


@contextmanager
def at_its_line(setting: Setting) -> Iterator[None]:
    try:
        yield
    except BadValueError as error:
        raise InvalidInputError([setting.problem(error.message)]) from None


def parse_settings(text: str, file: str | None) -> list[Setting]:
    settings, section = [], ""
    for number, line in _logical_lines(text):
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif equals and section:
            settings.append(Setting(section, key.strip(), value.strip(), file, number))
        else:
            refusal = message("bad_unit_line", "A line of a unit is [Section] or Key=Value.")
            raise InvalidInputError([Problem(refusal, file=file, line=number)])
    return settings


def folders_beside(path: Path) -> list[Path]:
    """Return where a timer's service and drop-ins may be. Only the system's own look further."""
    own = list(dict.fromkeys([path.parent, path.resolve().parent]))
    return _SYSTEM_FOLDERS if set(own) & set(_SYSTEM_FOLDERS) else own


def find_unit(name: str, folders: list[Path]) -> Path | None:
    paths = (folder / each for each in _with_template(name) for folder in folders)
    return next(filter(os.path.lexists, paths), None)


def drop_ins(name: str, folders: list[Path]) -> list[Setting]:
    """They apply in the order of their names, wherever they are."""
    found: dict[str, Path] = {}
    for folder in folders:
        for each in (*_with_template(name), name.rpartition(".")[2]):
            for path in (folder / f"{each}.d").glob("*.conf"):
                found.setdefault(path.name, path)
    return [setting for _, path in sorted(found.items()) for setting in read_unit(path)]


def read_unit(path: Path) -> list[Setting]:
    return parse_settings(normal_text(read_named_file(path, limits.SCRIPT_BYTES)), str(path))


def time_span(text: str) -> timedelta | None:
    """Return None for no limit."""
    if text == "infinity":
        return None
    parts = _SPAN_PART.findall(text)
    if _SPAN_PART.sub("", text) or not all(unit in _SECONDS_IN for _, unit in parts):
        raise BadValueError(bad_duration(text))
    return parse_duration(sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts))


def raw_words(text: str) -> list[str]:
    """Split a value into words that still have their quotes."""
    words = list(_WORD.finditer(text))
    if any(word[1] for word in words):
        raise BadValueError(UNCLOSED_QUOTE)
    return [word[0] for word in words]


def unquoted(word: str) -> str:
    """An escape that systemd does not know is kept as it is."""

    def meaning(escape: re.Match[str]) -> str:
        return " " if escape[0] == r"\s" else codecs.decode(escape[0], "unicode_escape")

    return "".join(_ESCAPE.sub(meaning, "".join(part)) for part in _QUOTED_OR_PLAIN.findall(word))


def _with_template(name: str) -> list[str]:
    return list(dict.fromkeys([name, re.sub(r"@.+(?=\.)", "@", name)]))


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    first = 0
    for number, raw in enumerate([*text.split("\n"), ""], start=1):
        line = raw.strip()
        if line.startswith(("#", ";")):
            continue
        first = first if parts else number
        goes_on = (len(raw) - len(raw.rstrip("\\"))) % 2
        parts.append(raw[:-1] if goes_on else raw)
        if not goes_on:
            if whole := " ".join(parts).strip():
                yield first, whole
            parts = []
