"""The input and the result of every format's reader."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from jobs.errors import Problem
from jobs.messages import message

UNCLOSED_QUOTE = message("unclosed_quote", "The quote that opens this value must also end it.")

Locator = Callable[[Problem], Problem]
"""Adds the line in the file to a problem that has a field such as `jobs.3.pool`."""


@dataclass(frozen=True)
class Document:
    """The text of one file, with \\n as its only line end."""

    text: str
    path: PurePath | None
    """The file's path, or None for text that was piped in."""


@dataclass(frozen=True)
class ParsedFile:
    """What a reader made of a document: the data of a `JobSet`, not validated yet."""

    data: dict[str, Any]
    locate: Locator
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    environments: frozenset[str] = frozenset()


def locator_by_job(lines: Sequence[int]) -> Locator:
    """Return the locator for a format that has each job on a line of its own."""

    def locate(problem: Problem) -> Problem:
        match problem.field.split("."):
            case ["jobs", index, *_] if index.isdecimal() and int(index) < len(lines):
                return replace(problem, line=lines[int(index)])
        return problem

    return locate
