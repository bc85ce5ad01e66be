"""Reads a crontab as jobs that behave as they did under cron."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from jobs.errors import BadValueError, Problem
from jobs.formats.crontab.names import is_known_program, name_jobs, prefix_of
from jobs.formats.crontab.syntax import (
    Entry,
    Variable,
    is_job,
    numbered_lines,
    owner_by_place,
    parse_line,
)
from jobs.formats.job_file import ReadOptions
from jobs.formats.parsed_file import Document, ParsedFile, locator_by_job
from jobs.formats.sizes import check_expanded_size, check_job_count
from jobs.messages import Message, excerpt, message
from jobs.model import limits
from jobs.model.alerts import is_mail_address
from jobs.model.pydantic_errors import MOST_PROBLEMS
from jobs.schedule.zones import find_zone

AS_UNDER_CRON = {"overlap": "allow", "catch_up": "none", "keep_children": True}

_COLUMN_HEADINGS = re.compile(r"(?i)m\w*\s+h\w*\s+d\S*\s+mon\w*\s+(?:d|w)")
_SHELL_WOULD_EXPAND = re.compile(r"\$[A-Za-z_{(]|`.*`|(?:^|:)~(?:/|$)")
_DATE_FORMAT_OR_URL = re.compile(r"\+|.*://")


def read_user_crontab(document: Document, options: ReadOptions) -> ParsedFile:
    return _read(document, options, system=False)


def read_system_crontab(document: Document, options: ReadOptions) -> ParsedFile:
    return _read(document, options, system=True)


def _read(document: Document, options: ReadOptions, *, system: bool) -> ParsedFile:
    owner = None if system else options.user or owner_by_place(document.path)
    crontab = _Crontab(options, owner)
    errors: list[Problem] = []
    for number, line, description in _described_lines(document.text):
        try:
            match parse_line(line, system=system):
                case Variable() as variable:
                    crontab.set(variable, number)
                case Entry() as entry:
                    crontab.add(entry, number, description)
        except BadValueError as error:
            errors.append(Problem(error.message, line=number))
            if len(errors) == MOST_PROBLEMS:
                break
        check_job_count(len(crontab.jobs))
        check_expanded_size(crontab.size_of_variables)

    if crontab.jobs and not system and not owner and options.service_is_root:
        crontab.warnings.append(Problem(_runs_as_root()))
    prefix = prefix_of(document.path, owner)
    names = name_jobs(crontab.jobs, prefix)
    jobs = [
        {"name": name, "from_crontab": prefix, **job}
        for name, job in zip(names, crontab.jobs, strict=True)
    ]
    return ParsedFile({"jobs": jobs}, locator_by_job(crontab.lines), errors, crontab.warnings)


def mail_alerts(variables: Mapping[str, str]) -> dict[str, Any] | None:
    """Return the `alerts` that do what MAILTO does under cron."""
    addresses = list(filter(is_mail_address, _recipients(variables.get("MAILTO", ""))))
    return {"mail_to": addresses, "on_output": True} if addresses else None


def _recipients(mailto: str) -> list[str]:
    return mailto.replace(",", " ").split()


class _Crontab:
    """The jobs so far, and the variables that the next one will get."""

    def __init__(self, options: ReadOptions, owner: str | None) -> None:
        self.jobs: list[dict[str, Any]] = []
        self.lines: list[int] = []
        self.warnings: list[Problem] = []
        self.size_of_variables = 0
        self._owner = owner
        self._host = options.host
        self._host_zone = self._zone = options.zone_name()
        self._env: dict[str, str] = {}

    def set(self, variable: Variable, line: int) -> None:
        if variable.name == "CRON_TZ":
            self._zone = find_zone(variable.value).key if variable.value else self._host_zone
        self._env[variable.name] = variable.value
        self.warnings += [Problem(warning, line=line) for warning in _variable_warnings(variable)]

    def add(self, entry: Entry, line: int, description: str) -> None:
        job: dict[str, Any] = {
            "description": description,
            "cron": entry.cron,
            "timezone": self._zone,
            "script": entry.script,
            "stdin": entry.stdin,
            "env": dict(self._env),
            "workdir": self._env.get("HOME") or "~",
            "user": entry.user or self._owner,
            "target": self._host,
            "alerts": mail_alerts(self._env),
            **AS_UNDER_CRON,
        }
        if "s" in entry.flags:
            job["overlap"] = "skip"
        if "n" in entry.flags and (alerts := mail_alerts(self._env)):
            job["alerts"] = {"mail_to": alerts["mail_to"]}
        self.jobs.append({field: value for field, value in job.items() if value})
        self.lines.append(line)
        self.size_of_variables += sum(len(f'"{k}":"{v}",') for k, v in self._env.items())
        # MAILTO counts twice, since it is repeated in `alerts`.
        self.size_of_variables += len(self._env.get("MAILTO", ""))
        self.warnings += [Problem(warning, line=line) for warning in _command_warnings(entry)]


def _described_lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield each job or variable line with its number and the comment paragraph right above it."""
    paragraph: list[str] = []
    paragraph_ended = False
    for number, line in numbered_lines(text):
        if not line.startswith("#"):
            if line:
                yield number, line, "\n".join(paragraph)[: limits.DESCRIPTION_LENGTH]
            paragraph = []
            continue
        comment = line.strip("#").strip()
        # The line is a bare # or a row of dashes or the like.
        if not any(map(str.isalnum, comment)):
            paragraph_ended = True
        elif _COLUMN_HEADINGS.match(comment) or is_job(comment):
            paragraph = []
        elif paragraph_ended:
            paragraph, paragraph_ended = [comment], False
        else:
            paragraph.append(comment)


def _variable_warnings(variable: Variable) -> Iterator[Message]:
    if variable.name == "MAILTO":
        yield from _mail_warnings(_recipients(variable.value))
    if _SHELL_WOULD_EXPAND.search(variable.value):
        yield message(
            "crontab_not_expanded",
            "As under cron, the value of {name} is kept as it is written: $ and ~ are not "
            "expanded. If you meant them to be, write the value out.",
            name=excerpt(variable.name),
        )
    if " #" in variable.value or is_job("".join(variable.value.split(maxsplit=1)[1:])):
        yield message(
            "crontab_value_to_line_end",
            "As under cron, all the rest of this line is the value of {name}. "
            "Give a comment or a job a line of its own.",
            name=excerpt(variable.name),
        )
    if variable.name == "RANDOM_DELAY":
        yield message(
            "crontab_random_delay",
            "RANDOM_DELAY does not carry over. To spread jobs out, write H as their minute.",
        )


def _mail_warnings(recipients: list[str]) -> Iterator[Message]:
    if any(map(is_mail_address, recipients)):
        yield message(
            "crontab_mailto",
            "Output is mailed to MAILTO only if the service has a channel named “mail”.",
        )
    if local := [name for name in recipients if not is_mail_address(name)]:
        yield message(
            "crontab_mailto_local",
            "“{value}” in MAILTO is not a full mail address, so it gets no mail.",
            value=excerpt(", ".join(local)),
        )


def _command_warnings(entry: Entry) -> Iterator[Message]:
    if entry.user and is_known_program(entry.user):
        yield message(
            "crontab_user_is_program",
            "“{value}” is read as this job's user. If it is the command, put a user name before "
            "it, or give --format crontab.",
            value=entry.user,
        )
    if "?" in entry.cron.split()[:-3]:
        yield message(
            "crontab_question_mark",
            "“?” means every value here, as * does. For one value that is picked for you, "
            "as on NetBSD, write H.",
        )
    if entry.stdin and _is_cut_short(entry.script):
        yield message(
            "crontab_bare_percent",
            "As under cron, the command ends at the first % and the rest is its input. "
            "If you meant a percent sign, write \\%.",
        )
    if "\\\\" in entry.script:
        yield message(
            "crontab_double_backslash",
            "Both backslashes of \\\\ are kept, as cronie keeps them. Debian's cron drops one.",
        )


def _is_cut_short(script: str) -> bool:
    """Say whether the % after `script` stood inside quotes, brackets, a date format or a URL."""
    try:
        words = shlex.split(script[: limits.LINE_LENGTH], comments=True)
    except ValueError:
        return True
    unclosed = script.count("(") > script.count(")") or script.count("`") % 2 == 1
    return unclosed or any(map(_DATE_FORMAT_OR_URL.match, words[-1:]))


def _runs_as_root() -> Message:
    return message(
        "crontab_runs_as_root",
        "These jobs name no user, so a service started by root runs them as root. "
        "Give the crontab's owner with --user, unless they are for a team.",
    )
