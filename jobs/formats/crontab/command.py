"""Fits a job's script, variables, folder and input onto the one line that cron allows."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from jobs.model.definition import JobDefinition

_DEFAULT_SHELL = "/bin/sh"
_POSIX_SHELLS = frozenset({"sh", "bash", "dash", "ksh"})
# This matches control characters, and the backslashes on which Debian's cron and cronie disagree.
_UNSAFE_ON_A_LINE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]|\\(?:[\\%]|$)")
_MISREAD_AT_THE_START = re.compile(r"[-*?\d]")
_SPECIAL_TO_PRINTF = re.compile(r"[\x00-\x1f\x7f\\%']|^-")


def shared_variables(jobs: Sequence[JobDefinition]) -> dict[str, str]:
    """Return the variables that all jobs share and that can be set at the top of the crontab."""
    environments = [_environment(job) for job in jobs]
    return {
        name: value
        for name, value in (environments[0] if jobs else {}).items()
        if _fits_a_line(name, value) and all(env.get(name) == value for env in environments)
    }


def command_of(job: JobDefinition, shared: Mapping[str, str]) -> str:
    environment = _environment(job)
    own = {name: value for name, value in environment.items() if name not in shared}
    stdin = job.stdin or ""
    cron_can_feed = not stdin or (
        stdin.endswith("\n") and stdin.replace("\n", "").isprintable() and "\\" not in stdin
    )
    steps = []
    if job.workdir not in (None, shared.get("HOME", "~")):
        steps.append(f"cd {_folder(job.workdir or '')} &&")
    if not cron_can_feed:
        steps.append(f"{_printf(stdin)} |")
    if own:
        steps += ["env", "--", *(_word(f"{name}={value}") for name, value in own.items())]

    script = job.script.strip(" \t\n") if _ends_plainly(job.script) else job.script
    if steps or _UNSAFE_ON_A_LINE.search(script) or _MISREAD_AT_THE_START.match(script):
        shell = environment.get("SHELL") or _DEFAULT_SHELL
        script = " ".join([*steps, _word(shell), "-c", _word(script)])
    command = script.replace("%", r"\%")
    if stdin and cron_can_feed:
        command += "%" + stdin.replace("%", r"\%").replace("\n", "%")
    return command


def _environment(job: JobDefinition) -> dict[str, str]:
    # The crontab's own CRON_TZ lines say what the zone is.
    return {name: value for name, value in (job.env | job.params).items() if name != "CRON_TZ"}


def _fits_a_line(name: str, value: str) -> bool:
    if name == "SHELL" and PurePath(value).name not in _POSIX_SHELLS:
        return False  # Cron would give that shell the lines that we write for sh.
    is_plain = value.isprintable() and not re.search("[\"']", value) and len(value.encode()) < 800
    return is_plain and name.isascii() and name.isidentifier()


def _ends_plainly(script: str) -> bool:
    return not script.rstrip(" \t\n").endswith("\\")


def _folder(workdir: str) -> str:
    """Quote a folder for the shell, except for a leading `~` or `~user`."""
    home, slash, rest = workdir.partition("/")
    if re.fullmatch(r"~[\w.-]*", home):
        return home + slash + (rest and _word(rest))
    return _word(f"./{workdir}" if home else workdir)


def _word(text: str) -> str:
    """Quote a text as one shell word, in a form that cron passes on unchanged."""
    if not _UNSAFE_ON_A_LINE.search(text):
        return shlex.quote(text)
    body = text.rstrip("\n")
    # $(...) drops final newlines. The default IFS ends in one, and ${IFS#??} is just that.
    return f'"$({_printf(body)})' + "${IFS#??}" * (len(text) - len(body)) + '"'


def _printf(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        return r"\n" if found[0] == "\n" else f"\\{ord(found[0]):03o}"

    return f"printf '{_SPECIAL_TO_PRINTF.sub(escape, text)}'"
