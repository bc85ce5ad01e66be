"""The inputs of one kind of form, which together turn fields into texts and back."""

import json
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from pydantic import TypeAdapter, ValidationError

from jobs.errors import InvalidInputError, Problem
from jobs.model import refusals
from jobs.rules.merging import Merged, merge
from jobs.web.console.forms.form import Texts
from jobs.web.console.forms.inputs import Line, Pairs

Fields = dict[str, Any]

KEPT = "kept"
"""The hidden input with the fields that have no input, or that theirs cannot show exactly."""


class Layout:
    def __init__(self, *inputs: Line) -> None:
        self._inputs = inputs

    def texts_of(self, fields: Fields) -> Texts:
        kept, pairs = deepcopy(fields), Pairs()
        for each in self._inputs:
            path = each.name.split(".")
            value = value_at(fields, path)
            shown = _show(each, value)
            pairs += shown
            with suppress(InvalidInputError):
                if value is not None and _read(each, Texts(shown)) == value:
                    set_value(kept, path, None)
        return Texts([*pairs, (KEPT, json.dumps(kept, ensure_ascii=False, default=str))])

    def fields_of(self, texts: Texts) -> Fields:
        fields: Fields = read_hidden(texts, KEPT, Fields) or {}
        problems: list[Problem] = []
        for each in self._inputs:
            path = each.name.split(".")
            try:
                typed = _read(each, texts)
                if typed != _read(each, Texts(_show(each, value_at(fields, path)))):
                    set_value(fields, path, typed)
            except InvalidInputError as error:
                problems += error.problems
        if problems:
            raise InvalidInputError(problems)
        return fields

    def merge(self, base: Fields, mine: Fields, theirs: Fields) -> Merged:
        return merge(base, mine, theirs)

    def settle(self, fields: Fields, path: Sequence[str], value: object) -> None:
        """Give the place of a clash the value that was chosen."""
        set_value(fields, path, value)

    def without_input(self, texts: Texts) -> list[str]:
        """Name the fields that are set, and that only the YAML view shows."""
        kept: Fields = read_hidden(texts, KEPT, Fields) or {}
        for each in self._inputs:
            set_value(kept, each.name.split("."), None)
        return list(kept)


def read_hidden(texts: Texts, name: str, shape: Any) -> Any:
    """Parse the JSON that we put into a hidden input. Return None if there is none."""
    try:
        return TypeAdapter(shape).validate_json(texts[name]) if texts.text(name) else None
    except ValidationError:
        raise InvalidInputError.at("", refusals.BAD_REQUEST) from None


def value_at(fields: Fields, path: Sequence[str]) -> Any:
    value: Any = fields
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def set_value(fields: Fields, path: Sequence[str], value: object) -> None:
    """None removes the value, and with it any mapping that it leaves empty."""
    key, *rest = path
    if rest:
        if value is None and value_at(fields, path) is None:
            return
        inner = dict(fields[key]) if isinstance(fields.get(key), dict) else {}
        set_value(inner, rest, value)
        value = inner or None
    if value is None:
        fields.pop(key, None)
    else:
        fields[key] = value


def _show(each: Line, value: object) -> Pairs:
    return each.show(each.default if value is None else value)


def _read(each: Line, texts: Texts) -> object:
    """A default is left out, as it is in what is stored, so that it counts as no change."""
    value = each.read(texts)
    return None if value == each.default else value
