"""The records of a Fess backup: pairs of JSON objects, an action with the id and then the record.

A backup also holds tokens and passwords, so no error here quotes it.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jobs.errors import InvalidInputError, Problem
from jobs.formats.parsed_file import Document
from jobs.messages import message

_ACTION = r'\{\s*+"index"\s*+:\s*+\{'
# The action is looked for on every line, since a backup with a damaged start must not reach a
# reader that quotes what it refuses. An indented line does not count, since it may be part of a
# script in YAML.
_SIGN_OF_A_BACKUP = re.compile(rf"\A\s*+{_ACTION}|^{_ACTION}", re.MULTILINE)
_CONTENT = re.compile(r"[^\s\ufeff]")


class Record(NamedTuple):
    id: object
    fields: dict[str, Any]
    line: int


def is_backup(document: Document) -> bool:
    named_so = document.path is not None and document.path.suffix.lower() == ".bulk"
    return named_so or _SIGN_OF_A_BACKUP.search(document.text) is not None


def records_in(text: str) -> Iterator[Record]:
    objects = _objects_in(text)
    for action_line, action in objects:
        if not _is_action(action):
            raise _unpaired(action_line)
        line, fields = next(objects, (action_line, action))
        if _is_action(fields):
            raise _unpaired(action_line)
        yield Record(action["index"].get("_id"), fields, line)


def _objects_in(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each JSON object with the number of its first line. An object may span many lines."""
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            damaged = message(
                "fess_line_damaged",
                "The backup is damaged: this line is not a whole JSON object.",
            )
            raise InvalidInputError([Problem(damaged, line=line)])
        yield line, value


def _is_action(value: dict[str, Any]) -> bool:
    return len(value) == 1 and isinstance(value.get("index"), dict)


def _unpaired(line: int) -> InvalidInputError:
    unpaired = message(
        "fess_line_unpaired",
        "The backup is damaged: each record must follow its own “index” line, and here one of "
        "the two is missing.",
    )
    return InvalidInputError([Problem(unpaired, line=line)])
