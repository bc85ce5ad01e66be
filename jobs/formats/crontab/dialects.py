"""What other crons add to a line: more time fields, random ranges and flags."""

import re
from itertools import takewhile

from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.schedule.cron_fields import FIELDS, CronField

_WEEKDAY = "(?:sun|mon|tue|wed|thu|fri|sat|(?:sun|mon|tues|wednes|thurs|fri|satur)day)"
_VALUE = rf"(?:\d++|{_WEEKDAY})"
_TERM = rf"(?:[*?]|(?-i:[HL])|{_VALUE}?~{_VALUE}?|{_VALUE}(?:-{_VALUE}|L|#\d)?)(?:/\d++)?"
_WEEKDAYS_OR_YEARS = re.compile(rf"{_TERM}(?:,{_TERM})*", re.IGNORECASE)
_RANDOM_RANGE = re.compile(r"(?<![^,])(\w*)~(\w*)")
_FLAGS = re.compile(r"(?:-[nqs]++(?:\s++|$))*+")


def split_extra_fields(text: str, *, system: bool) -> tuple[list[str], str]:
    """Split what follows the fifth field into a sixth and seventh, if any, and the rest."""
    words = text.split(maxsplit=2)
    extra = list(takewhile(_WEEKDAYS_OR_YEARS.fullmatch, words[:2]))
    if len(extra) == 2:
        return extra, "".join(words[2:])
    if extra and not _is_a_name(words, system=system):
        raise BadValueError(
            message(
                "crontab_sixth_field",
                "“{value}” looks like a sixth time field, which some crons read as the weekday "
                "and others as the year. Write five fields, or seven with the second first and * "
                "last. If it is a program, give its path.",
                value=excerpt(extra[0]),
            )
        )
    return [], text


def without_random_ranges(fields: list[str]) -> list[str]:
    """Rewrite OpenBSD's and cronie's `0~30` as `H(0-30)`, which picks the same value each time."""
    kinds = FIELDS[1:] if len(fields) == 5 else FIELDS
    return [*map(_hashed, fields, kinds), *fields[len(kinds) :]]


def split_flags(command: str) -> tuple[str, str]:
    """Split a command into the letters of the flags that lead it, and the rest."""
    rest = _FLAGS.sub("", command, count=1)
    if rest.startswith("-"):
        raise BadValueError(
            message(
                "crontab_unknown_flag",
                "The command begins with the flag “{value}”. Only -n, -q and -s are known.",
                value=excerpt(rest.split()[0]),
            )
        )
    return "".join(filter(str.isalpha, command.removesuffix(rest))), rest


def _is_a_name(words: list[str], *, system: bool) -> bool:
    """Say whether a word such as `mon` is a user's name, or a program with no path after it."""
    is_plain = words[0].isalpha() and words[0].islower()
    return is_plain and (system or len(words) == 1 or words[1][0] in "-<>|&;")


def _hashed(text: str, field: CronField) -> str:
    def rewrite(found: re.Match[str]) -> str:
        low, high = found.groups()
        return f"H({low or field.low}-{high or field.high})" if low or high else "H"

    return _RANDOM_RANGE.sub(rewrite, text)
