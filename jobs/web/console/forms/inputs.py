"""The kinds of input. Each turns one field's value into texts, and those texts back.

An input passes on what it cannot make sense of, so that the model refuses it in its own words.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from jobs.errors import BadValueError, InvalidInputError
from jobs.messages import excerpt, message
from jobs.model import refusals
from jobs.schedule.durations import parse_duration, write_duration
from jobs.web.console.forms.form import Texts

Pairs = list[tuple[str, str]]

_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Line:
    """One line of text, and the base of the other kinds."""

    name: str
    """The field's path, such as `retry.attempts`."""
    default: object = None

    def show(self, value: Any) -> Pairs:
        return [(self.name, _text(value).replace("\n", ""))]

    def read(self, texts: Texts) -> object:
        """Return None if the input was left empty."""
        return texts.text(self.name).strip() or None


class Text(Line):
    def show(self, value: Any) -> Pairs:
        return [(self.name, _text(value))]

    def read(self, texts: Texts) -> object:
        text = texts.text(self.name)
        return text if text.strip() else None


class Number(Line):
    def read(self, texts: Texts) -> object:
        return whole_number(texts.text(self.name).strip()) if super().read(texts) else None


class Flag(Line):
    def show(self, value: Any) -> Pairs:
        return [(self.name, "on")] if value else []

    def read(self, texts: Texts) -> object:
        return self.name in texts


class Checks(Line):
    def show(self, value: Any) -> Pairs:
        return [(self.name, _text(each)) for each in as_items(value)]

    def read(self, texts: Texts) -> object:
        return texts.getlist(self.name) or None


@dataclass(frozen=True)
class Items(Line):
    """A list in one input."""

    separator: str = "\n"
    convert: Callable[[str], object] = str

    def show(self, value: Any) -> Pairs:
        return [(self.name, self.separator.join(map(_text, as_items(value))))]

    def read(self, texts: Texts) -> object:
        parts = texts.text(self.name).split(self.separator.strip(" "))
        return [self.convert(item) for part in parts if (item := part.strip())] or None


class Duration(Line):
    """An amount, and its unit in the input `NAME.unit`."""

    def show(self, value: Any) -> Pairs:
        try:
            seconds = parse_duration(value).total_seconds()
        except BadValueError:
            return super().show(value)
        unit = next((unit for unit, size in _SECONDS_IN.items() if not seconds % size), "s")
        amount = f"{seconds / _SECONDS_IN[unit]:f}".rstrip("0").rstrip(".")
        return [(self.name, amount), (f"{self.name}.unit", unit)]

    def read(self, texts: Texts) -> object:
        text = texts.text(self.name).strip()
        # Much of the world writes 1,5. Three digits after the comma may be thousands, though.
        if re.fullmatch(r"[0-9]+(\.[0-9]+|,[0-9]{1,2})?", text):
            text = text.replace(",", ".") + texts.text(f"{self.name}.unit")
        with suppress(BadValueError):
            duration: timedelta = parse_duration(text)
            return write_duration(duration)
        return text or None


class Variables(Line):
    """Rows of a name and a text."""

    def show(self, value: Any) -> Pairs:
        given = value.items() if isinstance(value, dict) else ()
        return in_rows(self.name, ([("name", _text(k)), ("text", _text(v))] for k, v in given))

    def read(self, texts: Texts) -> object:
        variables: dict[str, str] = {}
        for row in texts.rows(self.name):
            name = row.text("name").strip()
            if not name:
                raise InvalidInputError.at(f"{self.name}.", refusals.REQUIRED)
            if name in variables:
                twice = message("variable_twice", "“{name}” is set twice.", name=excerpt(name))
                raise InvalidInputError.at(f"{self.name}.{name}", twice)
            variables[name] = row.text("text")
        return variables or None


def in_rows(name: str, rows: Iterable[Pairs]) -> Pairs:
    return [(f"{name}.{n}.{column}", text) for n, row in enumerate(rows) for column, text in row]


def as_items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def whole_number(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text


def _text(value: object) -> str:
    """Return the text as a browser would send it back."""
    return "" if value is None else re.sub(r"\r\n?", "\n", str(value))
