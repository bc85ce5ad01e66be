"""Reads the `#!` line, with which a script names its interpreter."""

import re
from itertools import dropwhile, takewhile
from typing import NamedTuple

# Without a whole path, the line may as well be a comment.
_LINE = re.compile(r"\s*#![ \t]*(/\S+)([^\r\n]*)")
_SPLIT_BY_ENV = re.compile(r"-[iv]*S|--split-string=")


class Shebang(NamedTuple):
    argv: list[str]
    name: str
    """The interpreter's name without its folder. After `env`, it is the program that env starts."""
    options: list[str]
    """The words after the interpreter."""


def read_shebang(script: str) -> Shebang | None:
    line = _LINE.match(script)
    if line is None:
        return None
    path, rest = line[1], line[2].strip()
    if program_name(path) != "env":
        return Shebang([path, *_words(rest)], program_name(path), _words(rest))
    # `env -S` has its own rules for quotes and variables, so it gets the rest as one argument.
    split = _SPLIT_BY_ENV.match(rest)
    words = _words(rest[split.end() :] if split else rest)
    command = list(dropwhile(lambda word: word.startswith("-") or "=" in word, words))
    if not command:
        return None
    return Shebang([path, rest] if split else [path, *words], program_name(command[0]), command[1:])


def program_name(path: str) -> str:
    return path.rpartition("/")[2]


def _words(text: str) -> list[str]:
    """Split as macOS does. Linux would pass `-e -u` as one argument, which no shell accepts."""
    return list(takewhile(lambda word: not word.startswith("#"), text.split()))
