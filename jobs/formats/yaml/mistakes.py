"""Turns a YAML parser's complaint into the mistake that probably caused it."""

import re

import yaml

from jobs.errors import Problem
from jobs.formats.parsed_file import UNCLOSED_QUOTE
from jobs.messages import Message, excerpt, message
from jobs.model import limits

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_ESCAPE_IN_A_TAG = re.compile(r"![^\s!%]*+%")
# This matches a tab as indentation, or the no-break spaces of text copied from a web page.
_ODD_SPACE = re.compile(r"[ -]*+(?:[\w.-]++:(?!\t))?+([^\S \n])")
_UNQUOTED_CRON = re.compile(r"[ -]*+cron: ++(\*(?![\w-])|@)")
_SPECIAL_START = re.compile(
    r"""[ -]*+(?:[\w.-]++:\ ++)?+  # The key, or the dash of a list item.
    ( \*(?![\w-]) | [@`%!] | \[(?=\ ) | [>|](?=\ *+[^\s\#+\d-]) )""",
    re.VERBOSE,
)
_COLON_INSIDE = re.compile(r"""[ -]*+[\w.-]++: ++[^"'\[{#].*?(:)(?: |$)""")
_TEXT_AFTER_QUOTE = re.compile(r"""[ -]*+[\w.-]++: ++(?:(")[^"]*+"|(')[^']*+') *+[^\s#]""")


def explain(error: Exception, text: str) -> list[Problem]:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return [_mistake_without_line(text)]
    lines = text.split("\n")
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    numbers = [min(mark.line + 1, text.rstrip().count("\n") + 1) for mark in marks]
    number = numbers[0]
    if "nesting depth" in (error.problem or ""):  # libyaml looks ahead, and has its own limit.
        return [Problem(too_deep(), line=number)]
    # A line that lacks its ": " is noticed only on the next one.
    if number > 1 and (reason := odd_space(lines[number - 2])) and "\t" not in lines[number - 2]:
        return [Problem(reason, line=number - 1)]
    if reason := _known_mistake(lines[number - 1]):
        # The parser stops at the first mistake, but a file with one unquoted */5 probably has more.
        later = enumerate(lines[number:], start=number + 1)
        return [Problem(reason, line=number)] + [
            Problem(needs_quotes(found[1]), line=later_number)
            for later_number, line in later
            if (found := _UNQUOTED_CRON.match(line))
        ]
    if "quoted scalar" in (error.context or ""):
        if "escape" in (error.problem or "") or "hex" in (error.problem or ""):
            return [Problem(_bad_escape(), line=number)]
        return [Problem(UNCLOSED_QUOTE, line=numbers[-1])]
    if "simple key" in (error.context or ""):
        number = numbers[-1]
    invalid = message(
        "yaml_syntax",
        "This is not valid YAML or JSON. Check the indentation, quotes, colons and commas here "
        "and just above. {reason}",
        reason=_in_our_words(error),
    )
    return [Problem(invalid, line=number)]


def needs_quotes(character: str) -> Message:
    return message(
        "yaml_needs_quotes",
        "YAML gives “{character}” a meaning of its own here. Put the whole value in quotes.",
        character=character,
    )


def odd_space(text: str) -> Message | None:
    found = _ODD_SPACE.match(text)
    return found and message(
        "yaml_odd_space",
        "YAML needs plain spaces, but this line has “{character}”.",
        character=excerpt(found[1]),
    )


def not_a_mapping() -> Message:
    return message("not_a_mapping", "This must be a mapping of names to values.")


def too_deep() -> Message:
    return message("too_deep", "Values can be nested {limit} deep at most.", limit=limits.NESTING)


def _in_our_words(error: yaml.MarkedYAMLError) -> Message:
    """The parser speaks only English, and libyaml words things differently from PyYAML."""
    said = f"{error.context} {error.problem}"
    if expected := re.search(r"expected ',' or '([]}])'", said):
        return message(
            "yaml_unclosed_bracket", "A comma or “{bracket}” is missing.", bracket=expected[1]
        )
    if "expected ':'" in said:
        return message("yaml_missing_colon", "A name needs a colon and a space after it.")
    if "mapping values" in said:
        return message(
            "yaml_misplaced_colon",
            "A colon stands inside a value, or a name is indented too far.",
        )
    if "sequence entries" in said:
        return message("yaml_misplaced_dash", "A list item must begin on a line of its own.")
    if "tab character" in said:
        return message("yaml_tab", "Indent with spaces, not with tabs.")
    if re.search("block (mapping|collection)|document start", said):
        return message("yaml_misaligned", "This does not line up with the names or items above it.")
    if "node content" in said:
        return message("yaml_missing_value", "A value is missing.")
    return message(
        "yaml_special_character",
        "YAML gives a character here a meaning of its own. If it is text, put it in quotes.",
    )


def _known_mistake(line: str) -> Message | None:
    if found := _SPECIAL_START.match(line) or _COLON_INSIDE.match(line):
        return needs_quotes(found[1])
    if found := _TEXT_AFTER_QUOTE.match(line):
        return needs_quotes(found[1] or found[2])
    return odd_space(line)


def _bad_escape() -> Message:
    return message(
        "yaml_bad_escape",
        "Between double quotes a backslash starts an escape. Write it twice, or use single quotes.",
    )


def _mistake_without_line(text: str) -> Problem:
    """Explain one of the few mistakes for which the parser names no line."""
    if found := _UNPRINTABLE.search(text):
        reason = message(
            "yaml_control_character",
            "YAML cannot hold the control character “{character}”.",
            character=excerpt(found[0]),
        )
    elif found := _ESCAPE_IN_A_TAG.search(text):
        reason = needs_quotes("!")
    else:
        reason = _bad_escape()
    return Problem(reason, line=text.count("\n", 0, found.start()) + 1 if found else None)
