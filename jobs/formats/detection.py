"""Tells a file's format from its name, its place and, failing those, its content."""

import os
import re
from pathlib import PurePath

from jobs.errors import BadValueError
from jobs.formats.crontab.names import is_known_program
from jobs.formats.crontab.syntax import commands_in, could_be_a_user, owner_by_place
from jobs.formats.fess.backup import is_backup
from jobs.formats.format import Format
from jobs.formats.job_file import ReadOptions
from jobs.formats.parsed_file import Document
from jobs.messages import excerpt, message

_SUFFIXES = {suffix: each for each in Format for suffix in each.suffixes}
_FIRST_CONTENT = re.compile(r"^[^\S\n]*+([^#\s].*)", re.MULTILINE)
_YAML_START = re.compile(r"""[{\[]|---|%YAML|- |["']?[\w$-]+["']? *:(\s|$)""")
_TIMER = re.compile(r"^\[Timer\][ \t]*$", re.MULTILINE)
# No command begins like this, even after the flags of a cron.
_ARGUMENT = re.compile(r"-(?![nqs]+\s)|[|&;]")
_SURE_ACCOUNTS = frozenset({"root", "nobody", "www-data"})
# These are names of programs too.
_COMMON_ACCOUNTS = _SURE_ACCOUNTS | {"daemon", "apache", "nginx", "postgres", "ubuntu", "deploy"}


def format_by_suffix(path: PurePath) -> Format | None:
    return _SUFFIXES.get(path.suffix.lower())


def detect_format(document: Document, options: ReadOptions) -> Format:
    if is_backup(document):
        return Format.FESS
    if document.path and (known := format_by_suffix(document.path) or _by_place(document.path)):
        return known
    if _TIMER.search(document.text):
        return Format.SYSTEMD
    first = _FIRST_CONTENT.search(document.text)
    if first and _YAML_START.match(first[1]):
        return Format.YAML
    commands = [command.split(maxsplit=1) for command in commands_in(document.text)]
    in_cron_d = document.path is not None and document.path.parent.name == "cron.d"
    if _is_system_crontab(commands, expected=in_cron_d) and (in_cron_d or not options.user):
        return Format.SYSTEM_CRONTAB
    if _is_user_crontab(commands, expected=document.path is None or options.user is not None):
        return Format.CRONTAB
    raise BadValueError(
        message(
            "ambiguous_crontab",
            "This is a crontab, but “{value}” could be a user or a program. Give --format "
            "system-crontab if a user name follows each schedule, or --format crontab if the "
            "command does.",
            value=excerpt(_doubtful(commands)[0][0]),
        )
    )


def _by_place(path: PurePath) -> Format | None:
    place = PurePath(os.path.normpath(path))
    if place == PurePath("/etc/crontab") or place.parent == PurePath("/etc/cron.d"):
        return Format.SYSTEM_CRONTAB
    return Format.CRONTAB if owner_by_place(path) else None


def _is_system_crontab(commands: list[list[str]], *, expected: bool) -> bool:
    """Say whether the content shows that this crontab has a column of user names."""
    users = [words[0] for words in commands if _could_begin_with_a_user(words)]
    on_each_line = len(users) == len(commands)
    if expected:
        return on_each_line or bool(_doubtful(commands))
    return on_each_line and not _SURE_ACCOUNTS.isdisjoint(users)


def _could_begin_with_a_user(words: list[str]) -> bool:
    return len(words) == 2 and could_be_a_user(words[0]) and not _ARGUMENT.match(words[1])


def _doubtful(commands: list[list[str]]) -> list[list[str]]:
    """Return the commands whose first word could be a user as well as a program."""
    return [
        words
        for words in commands
        if _could_begin_with_a_user(words) and not is_known_program(words[0])
    ]


def _is_user_crontab(commands: list[list[str]], *, expected: bool) -> bool:
    """Say whether the content shows that this crontab has no column of user names."""
    doubtful = _doubtful(commands)
    if any(first in _COMMON_ACCOUNTS for first, _ in doubtful):
        return False
    if not doubtful or len(doubtful) < len(commands):
        return True
    return expected and not all(rest.startswith("/") for _, rest in doubtful)
