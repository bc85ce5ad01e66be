"""Translates between our cron and that of cron4j, which Fess uses."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from cronsim import CronSim

from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.model.policies import CronDays
from jobs.model.timing import Timing
from jobs.schedule.cron import Cron, parse_cron
from jobs.schedule.cron_fields import DAY, FIELDS, WEEKDAY, CronField

_VALUE = r"[0-9]{1,9}|[A-Z]{3}|L"
_TERM = re.compile(
    rf"(?:\*|(?P<first>{_VALUE})(?:-(?P<last>{_VALUE}))?)(?:/(?P<step>[0-9]{{1,9}}))?"
)
_LAST_DAY = 32  # cron4j reads L as this number.


def from_cron4j(expression: str) -> dict[str, Any]:
    """Return the fields `cron` and `cron_days` that give the same times. None means the default."""
    patterns = [_pattern(text) for text in expression.split("|") if text.strip()]
    crons = [" ".join(pattern) for pattern in patterns]
    for cron in crons:
        parse_cron(cron, both_days=True)
    two_day_fields = any("*" not in (day[0], weekday[0]) for _, _, day, _, weekday in patterns)
    return {
        "cron": crons[0] if len(crons) == 1 else crons or None,
        "cron_days": CronDays.BOTH.value if two_day_fields else None,
    }


def to_cron4j(timing: Timing) -> str:
    """Return the cron4j expression for the same times, or "" if cron4j cannot express them."""
    with suppress(BadValueError):
        crons = timing.schedule(anchor=None).crons
        if all(cron.plain[0] == "0" for cron in crons):
            expression = "|".join(pattern for cron in crons for pattern in _patterns_of(cron))
            from_cron4j(expression)  # This call refuses what cron4j lacks: LW, 5L and 1#2.
            return expression
    return ""


def _pattern(text: str) -> list[str]:
    words = text.upper().split()
    terms = [[_TERM.fullmatch(term) for term in word.split(",") if term] for word in words]
    if len(words) != len(FIELDS[1:]) or not all(each and all(each) for each in terms):
        raise BadValueError(
            message(
                "bad_fess_cron",
                "Fess does not know the cron expression “{value}”. Write five fields of values, "
                "lists (1,5), ranges (1-5), steps (*/5) or *.",
                value=excerpt(text.strip()),
            )
        )
    return [
        ",".join(_term(field, term) for term in each if term)
        for field, each in zip(FIELDS[1:], terms, strict=True)
    ]


def _term(field: CronField, term: re.Match[str]) -> str:
    suffix = f"/{term['step']}" if term["step"] else ""
    every = field.normalise(f"*{suffix}", seed="")  # Refuses a step of 0.
    if not term["first"]:
        return every
    first, last = (_number(field, word) for word in (term["first"], term["last"] or term["first"]))
    if first < last <= field.high:
        return f"{first}-{last}{suffix}"
    if first <= last:
        span = [*range(first, last + 1)]
    else:
        span = [*range(first, field.high + 1), *range(field.low, last + 1)]
    values = span[:: int(term["step"] or 1)]
    if field is WEEKDAY:
        # In a range that wraps, 7 takes up a step but matches no day.
        values = [value for value in values if value != WEEKDAY.high]
    return ",".join("L" if field is DAY and value == _LAST_DAY else str(value) for value in values)


def _number(field: CronField, word: str) -> int:
    plain = field.normalise(word, seed="")
    if plain == "L":
        return _LAST_DAY
    return int(plain) % 7 if field is WEEKDAY else int(plain)


def _patterns_of(cron: Cron) -> Iterator[str]:
    _, minute, hour, day, month, weekday = cron.plain
    if "7" in weekday and not re.search("[L#]", weekday):
        # cron4j would read the 7 of a range as 0.
        days = CronSim(f"* * * * {weekday}", datetime.fromtimestamp(0, UTC)).weekdays
        weekday = ",".join(map(str, sorted({each % 7 for each in days if isinstance(each, int)})))
    for on_day, on_weekday in [(day, "*"), ("*", weekday)] if cron.either_day else [(day, weekday)]:
        yield f"{minute} {hour} {on_day} {month} {on_weekday}"
