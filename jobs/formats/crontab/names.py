"""Names for a crontab's jobs: readable, and the same in whatever order the lines stand."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import PurePath
from typing import Any

from jobs.formats.crontab.guards import COMMAND_END, without_guards
from jobs.model.fields import normal_name

# A job is not named after a command that only prepares for the real one, or only starts it.
_SETUP_COMMANDS = frozenset(
    {"cd", "test", "[", "[[", "sleep", "command", "export", "source", ".", "if"}
)
_WRAPPER = re.compile(
    r"(?:(?:ba|da|z)?sh|python|php|perl|ruby|node|env|exec|nice|ionice|nohup|sudo|time|timeout"
    r"|flock|ch?ronic|run-parts|run-one|bundle|then)[\d.]*"
)
_EVERYDAY_PROGRAMS = frozenset(
    {"echo", "printf", "cat", "date", "touch", "find", "rm", "cp", "mv", "tar", "rsync", "curl"}
    | {"wget", "docker", "systemctl", "make", "pg_dump", "mysqldump"}
)
_REDIRECTION = re.compile(r"\d?[<>]")
_NOT_A_PROGRAM = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?|.*\.lock|.*/lock/.*")
_SCRIPT_SUFFIX = re.compile(r"\.(?:sh|bash|py|php|pl|rb|js)$")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]+")
_DIGEST_AND_NUMBER = re.compile(r"(?:-[0-9a-f]{6})?(?:-[0-9]+)?$")
_PART_LENGTH = 40


def name_jobs(jobs: Sequence[Mapping[str, Any]], prefix: str) -> list[str]:
    """Name each job after its program. Jobs of one program also get a digest of their line."""
    labels = [base_name(job["script"], prefix) for job in jobs]
    uses = Counter(labels)
    names = [
        label if uses[label] == 1 else f"{label}-{_digest(job)}"
        for label, job in zip(labels, jobs, strict=True)
    ]
    # Cron runs identical lines as separate jobs. Only their variables can tell them apart.
    uses = Counter(names)
    duplicates = [index for index, name in enumerate(names) if uses[name] > 1]
    seen: Counter[str] = Counter()
    for index in sorted(duplicates, key=lambda index: sorted(jobs[index].get("env", {}).items())):
        name = names[index]
        seen[name] += 1
        if seen[name] > 1:
            names[index] = f"{name}-{seen[name]}"
    return names


def base_name(script: str, prefix: str = "") -> str:
    """Return a line's name without the digest that tells it from other lines of its program."""
    program = _first_program(without_guards(_line(script)))
    return _prefixed(program, _slug(prefix)) if program else earlier_base_name(script, prefix)


def earlier_base_name(script: str, prefix: str) -> str:
    """Return what release 0.1.0 called a line. Stored jobs are found by it, so it never changes."""
    label = _first_program(_line(script)) or _slug(script[:_PART_LENGTH]) or "job"
    return _prefixed(label, _slug(prefix))


def without_digest(name: str) -> str:
    return _DIGEST_AND_NUMBER.sub("", name, count=1)


def prefix_of(path: PurePath | None, owner: str | None) -> str:
    """Return a prefix from the file's name or owner, to keep its jobs apart from other files'."""
    name = re.sub(r"(?i)(?:^|[._-])(?:crontab|cron|txt)(?=\.|$)", "", path.name if path else "")
    return _slug(name or owner or "")


def is_known_program(word: str) -> bool:
    return word in _SETUP_COMMANDS or word in _EVERYDAY_PROGRAMS or bool(_WRAPPER.fullmatch(word))


def _line(script: str) -> str:
    return script[:1000].partition(" #")[0]


def _first_program(line: str) -> str | None:
    for command in COMMAND_END.split(line):
        words = re.sub("['\"]", "", _REDIRECTION.split(command)[0]).split()
        match list(dropwhile(_comes_before_the_program, words)):
            case [program, *arguments] if program not in _SETUP_COMMANDS:
                parts = [_SCRIPT_SUFFIX.sub("", _file_name(program))]
                parts += filter(_SUBCOMMAND.fullmatch, arguments[:1])
                if label := _slug("-".join(parts)):
                    return label
    return None


def _comes_before_the_program(word: str) -> bool:
    return bool(_NOT_A_PROGRAM.fullmatch(word) or _WRAPPER.fullmatch(_file_name(word)))


def _file_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _slug(text: str) -> str:
    # The pattern avoids \W, which would also take the vowel signs out of Hindi or Thai.
    words = re.split(r"[\s!-,/:-@\[-^`{-~]+", normal_name(text))
    return "".join(filter(str.isprintable, "-".join(words)))[:_PART_LENGTH].strip("-.")


def _prefixed(label: str, prefix: str) -> str:
    return label if not prefix or f"{label}-".startswith(f"{prefix}-") else f"{prefix}-{label}"


def _digest(job: Mapping[str, Any]) -> str:
    line = "\0".join(job.get(field, "") for field in ("cron", "user", "script", "stdin"))
    return hashlib.sha256(line.encode()).hexdigest()[:6]
