"""Takes out of a command line what only tests or prepares, and leaves what does the work."""

import re

SHELL_WORDS = frozenset(
    {"cd", "test", "[", "[[", "sleep", "command", "export", "source", ".", "if", "for", "while"}
    | {"until", "set", "umask", "ulimit", "eval", "exit", "true", "false", ":", "type", "fi"}
    | {"done", "elif", "trap", "unset"}
)
"""No job is named after these, and no user is."""

_CHECKS = frozenset(
    {"which", "pgrep", "pidof", "grep", "ps", "mountpoint", "ping", "on_ac_power", "mkdir", "date"}
    | {"echo", "printf", "renice"}
)
_BRACKET = re.compile(r"(\$?\(|\))")
_NOT_THE_WORK = re.compile(
    r"""`[^`]*+`
    | (?<![\w/.-])(?:if|elif|while|until)\s.*?;\s*+(?:then|do)\s
    | (?<!\S)-[ecr]\s++(?:'[^']*sleep[ (][^'&]*+'|"[^"]*sleep[ (][^"&]*+")(?=\s*+(?:&&|;))
    | (?<![\w.-])(?:sudo|runuser)\s(?:\s*-[A-Zin]\s)*+\s*+-u\s*+\S++
    | (?<![\w.-])su\s.*?\s-c\s
    | (?<![\w.-])flock(?:\s++(?:-\S++|\d++))*+\s++\S++
    """,
    re.VERBOSE,
)
# What was taken out leaves this behind, so that a folder before it does not pass for a program.
_WRAPPER = "env "
_VARIABLE_IN_BRACES = re.compile(r"\$\{(\w*+)[^}]*+\}")
COMMAND_END = re.compile(r"&&|\|\||[;|(){}]")
_OPENING = re.compile(r"^(?:\s|[!'\"]|(?:do|then|else|env)\s)*+")


def without_guards(line: str) -> str:
    text = _VARIABLE_IN_BRACES.sub(r"$\1", _without_substitutions(line))
    commands = COMMAND_END.split(_NOT_THE_WORK.sub(_WRAPPER, text))
    opened = (_OPENING.sub("", command) for command in commands)
    return ";".join(command for command in opened if command and not _is_guard(command))


def _is_guard(command: str) -> bool:
    program = command.split()[0].rpartition("/")[2]
    return program in SHELL_WORDS or program in _CHECKS


def _without_substitutions(line: str) -> str:
    kept, depth = [], 0
    for piece in _BRACKET.split(line):
        if piece == "$(" or (depth and piece == "("):
            depth += 1
        elif not depth:
            kept.append(piece)
        elif piece == ")":
            depth -= 1
    return "".join(kept)
