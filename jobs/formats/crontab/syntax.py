"""The lines of a crontab, read as cron reads them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from jobs.errors import BadValueError
from jobs.formats.crontab.dialects import split_extra_fields, split_flags, without_random_ranges
from jobs.formats.crontab.guards import SHELL_WORDS
from jobs.formats.parsed_file import UNCLOSED_QUOTE
from jobs.messages import excerpt, message
from jobs.model import limits, refusals
from jobs.schedule.cron import event_of, parse_cron

LOGIN = re.compile(r"(?!\d+$)\w[\w.@-]*\$?")

_VARIABLE = re.compile(r"""("[^"=]++"|'[^'=]++'|[^\s=]++)\s*+=\s*+(.*)""")
# cronie takes a leading - to mean "keep this out of syslog".
_JOB = re.compile(r"-?(@\S++|(?:[\d*?Hh~]\S*+\s++)(?:\S++\s++){3}\S++)\s*+(.*)")
_ESCAPE_OR_PERCENT = re.compile(r"(\\.|%)")
_SPOOLS = {
    ("cron", "crontabs"),  # Debian
    ("spool", "cron"),  # Red Hat
    ("etc", "crontabs"),  # Alpine
    ("cron", "tabs"),  # SUSE, BSD
    ("at", "tabs"),  # macOS
}


class Variable(NamedTuple):
    name: str
    value: str


class Entry(NamedTuple):
    cron: str
    user: str | None
    script: str
    stdin: str | None
    flags: str
    """The letters of the flags before the command."""


def parse_line(line: str, *, system: bool) -> Variable | Entry:
    """Parse a stripped line that is neither empty nor a comment."""
    if variable := _VARIABLE.fullmatch(line):
        return Variable(_unquoted(variable[1]), _unquoted(variable[2]))
    job = _JOB.fullmatch(line)
    if job is None:
        raise BadValueError(
            message(
                "crontab_bad_line",
                "This line is neither a job (five time fields and a command), "
                "nor a variable (NAME=value), nor a comment.",
            )
        )
    extra_fields, command = split_extra_fields(job[2], system=system)
    cron = _schedule([*job[1].split(), *extra_fields])
    user, command = _user_and_command(command) if system and command else (None, command)
    flags, command = split_flags(command)
    # Seven fields are supercronic's, to which % is a character like any other.
    script, stdin = (command, None) if extra_fields else _script_and_stdin(command)
    if not script.strip():
        raise BadValueError(message("crontab_no_command", "This line has no command."))
    return Entry(cron, user, script, stdin, flags)


def is_job(line: str) -> bool:
    with suppress(BadValueError):
        return isinstance(parse_line(line, system=False), Entry)
    return False


def commands_in(text: str) -> Iterator[str]:
    """Yield what follows the schedule on each job line, including any user name."""
    jobs = filter(None, (_JOB.fullmatch(line) for _, line in numbered_lines(text)))
    for job in islice(jobs, limits.JOBS_PER_APPLY):
        try:
            command = split_extra_fields(job[2], system=True)[1]
        except BadValueError:
            command = job[2]
        if command:
            yield command


def could_be_a_user(word: str) -> bool:
    return bool(LOGIN.fullmatch(word)) and word not in SHELL_WORDS


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    # splitlines() would also break a command at a form feed or U+2028.
    return enumerate(map(str.strip, text.split("\n")), start=1)


def owner_by_place(path: PurePath | None) -> str | None:
    """Return the owner of a crontab in cron's own folder, where each file has its user's name."""
    if path and path.parent.parts[-2:] in _SPOOLS and LOGIN.fullmatch(path.name):
        return path.name
    return None


def _schedule(fields: list[str]) -> str:
    cron = " ".join(without_random_ranges(fields))
    if len(cron) > limits.CRON_LENGTH:
        raise BadValueError(refusals.too_long(limits.CRON_LENGTH))
    if not event_of(cron):
        parse_cron(cron)
    return cron


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    if len(text) < 2 or text[-1] != text[0]:
        raise BadValueError(UNCLOSED_QUOTE)
    return text[1:-1]


def _user_and_command(text: str) -> tuple[str, str]:
    user, *command = text.split(maxsplit=1)
    if not could_be_a_user(user):
        raise BadValueError(
            message(
                "crontab_bad_user",
                "In a system crontab a user name follows the schedule, and “{value}” is not one.",
                value=excerpt(user),
            )
        )
    return user, "".join(command)


def _script_and_stdin(command: str) -> tuple[str, str | None]:
    """Split a command from its input. The first bare % ends it, and each later % ends a line."""
    pieces = _ESCAPE_OR_PERCENT.split(command)
    text = "".join({"%": "\n", r"\%": "%"}.get(piece, piece) for piece in pieces)
    script, _, stdin = text.partition("\n")
    return script, stdin.removesuffix("\n") + "\n" if stdin else None
