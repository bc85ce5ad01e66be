"""Tells a file's format from its name, its place and, failing those, its content."""

import re
from pathlib import PurePath

from jobs.errors import BadValueError
from jobs.formats.crontab.names import is_known_program
from jobs.formats.crontab.syntax import LOGIN, commands_in, owner_by_place
from jobs.formats.fess.backup import is_backup
from jobs.formats.format import Format
from jobs.formats.job_file import ReadOptions
from jobs.formats.parsed_file import Document
from jobs.messages import message

_SUFFIXES = {suffix: each for each in Format for suffix in each.suffixes}
_FIRST_CONTENT = re.compile(r"^[^\S\n]*+([^#\s].*)", re.MULTILINE)
_YAML_START = re.compile(r"""[{\[]|---|%YAML|- |["']?[\w$-]+["']? *:(\s|$)""")
_COMMON_ACCOUNTS = frozenset(
    {"root", "nobody", "daemon", "www-data", "apache", "nginx", "postgres", "ubuntu", "deploy"}
)


def format_by_suffix(path: PurePath) -> Format | None:
    return _SUFFIXES.get(path.suffix.lower())


def detect_format(document: Document, options: ReadOptions) -> Format:
    if is_backup(document):
        return Format.FESS
    if document.path and (known := format_by_suffix(document.path) or _by_place(document.path)):
        return known
    first = _FIRST_CONTENT.search(document.text)
    if first and _YAML_START.match(first[1]):
        return Format.YAML
    if _is_user_crontab(document, expected=document.path is None or options.user is not None):
        return Format.CRONTAB
    raise BadValueError(
        message(
            "ambiguous_crontab",
            "This could be either kind of crontab. Give --format system-crontab if a user name "
            "follows each schedule, or --format crontab if the command does.",
        )
    )


def _by_place(path: PurePath) -> Format | None:
    if path.parent.name == "cron.d" or path.parts[-2:] == ("etc", "crontab"):
        return Format.SYSTEM_CRONTAB
    return Format.CRONTAB if owner_by_place(path) else None


def _is_user_crontab(document: Document, *, expected: bool) -> bool:
    """Say whether the content shows that this crontab has no column of user names.

    Content can rule out a system crontab but never prove one, since any name could be a program.
    """
    commands = [command.split(maxsplit=1) for command in commands_in(document.text)]
    doubtful = [
        words
        for words in commands
        if len(words) == 2 and LOGIN.fullmatch(words[0]) and not is_known_program(words[0])
    ]
    if any(first in _COMMON_ACCOUNTS for first, _ in doubtful):
        return False
    if not doubtful or len(doubtful) < len(commands):
        return True
    return expected and not all(rest.startswith("/") for _, rest in doubtful)
