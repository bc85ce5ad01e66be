"""Writes a service's commands as a shell script that passes the same arguments."""

import re
import shlex
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import groupby

from jobs.formats.systemd.units import Unit, at_its_line, raw_words, unquoted

_IN_ORDER = ("ExecStartPre", "ExecStart", "ExecStartPost", "ExecStop")
_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_VARIABLE = re.compile(rf"(\$\$|\$\{{{_NAME}\}})")
_MARKS = "-@+!:"
# Sourcing the file would run a value that has a space or a $ in it.
_LOAD_VARIABLES = """\
load_variables() {
  while read -r line || [ -n "$line" ]; do
    case $line in [A-Za-z_]*=*) ;; *) continue ;; esac
    name=${line%%=*}; name=${name%"${name##*[! ]}"}
    case $name in *[!A-Za-z0-9_]*) continue ;; esac
    value=${line#*=}; value=${value#"${value%%[! ]*}"}
    case $value in \\"*\\" | \\'*\\') value=${value#?}; value=${value%?} ;; esac
    export "$name=$value"
  done < "$1"
}"""


def script_of(service: Unit, filled: Callable[[str], str], *, delay: timedelta) -> str:
    def commands(key: str, ending: str = "") -> Iterator[str]:
        for setting in service.each(key):
            with at_its_line(setting):
                yield from (line + ending for line in list(_commands(setting.value, filled)))

    lines = [f"sleep {delay.total_seconds():.0f}"] if delay else []
    if mask := service.text("UMask"):
        lines.append(f"umask {shlex.quote(mask)}")
    for setting in service.each("EnvironmentFile"):
        with at_its_line(setting):
            path = shlex.quote(filled(setting.value.removeprefix("-")))
        lines += [_LOAD_VARIABLES] * (_LOAD_VARIABLES not in lines)
        lines.append(
            f"[ ! -e {path} ] || " * setting.value.startswith("-") + f"load_variables {path}"
        )
    if at_the_end := list(commands("ExecStopPost")):
        lines += ["finish() {", *(f"  {line}" for line in at_the_end), "}"]
        lines += ["trap finish EXIT", "trap 'exit 143' TERM"]
    lines += commands("ExecCondition", " || exit 0")
    lines += [line for key in _IN_ORDER for line in commands(key)]
    is_plain = len(lines) == 1 and not re.search(rf" \${_NAME}(?: |$)", lines[0])
    # A failure ends it, and a variable's words are not taken as patterns of file names.
    return lines[0] if is_plain else "\n".join(["set -ef", *lines, ""])


def _commands(text: str, filled: Callable[[str], str]) -> Iterator[str]:
    for is_separator, group in groupby(raw_words(text), lambda word: word == ";"):
        if is_separator:
            continue
        first, *rest = (";" if word == r"\;" else unquoted(word) for word in group)
        program = first.lstrip(_MARKS)
        marks = first.removesuffix(program)
        quote = shlex.quote if ":" in marks else _with_variables
        arguments = rest[1:] if "@" in marks else rest  # The first is only the program's name.
        line = " ".join(
            [shlex.quote(filled(program)), *(quote(filled(each)) for each in arguments)]
        )
        yield f"{line} || true" if "-" in marks else line


def _with_variables(word: str) -> str:
    """$NAME as a whole word is split into words, and ${NAME} is not. Any other $ is kept."""
    if re.fullmatch(rf"\${_NAME}", word):
        return word
    parts = [
        "'$'" if part == "$$" else f'"{part}"' if _VARIABLE.fullmatch(part) else shlex.quote(part)
        for part in _VARIABLE.split(word)
        if part
    ]
    return "".join(parts) or "''"
