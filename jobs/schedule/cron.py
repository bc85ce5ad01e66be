"""Cron expressions as Debian's cron reads them, matched against naive wall-clock times."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.schedule.cron_fields import DAY, FIELDS
from jobs.schedule.cron_search import CronSearch

REBOOT = "@reboot"
START = "@start"

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_HASHED_TERM = re.compile(r"(?:^|[\s,])H(?![A-Z])", re.IGNORECASE)
# Any start shows whether an expression ever fires: a search goes 50 years ahead, and the calendar
# repeats within 28.
_ANY_TIME = datetime(2000, 1, 1)  # noqa: DTZ001


@dataclass(frozen=True)
class Cron:
    written: tuple[str, ...]
    """The six fields as the person wrote them, seconds first."""
    plain: tuple[str, ...]
    """The six fields in the form that cronsim takes."""
    either_day: bool
    """A day matches by its date or by its weekday, rather than by both."""
    fixed_time: bool
    """The job keeps to its time of day when the clock changes."""

    def wall_times(self, after: datetime) -> Iterator[datetime]:
        return search_of([self]).times_after(after)


def search_of(crons: Iterable[Cron]) -> CronSearch:
    return CronSearch((cron.plain, cron.either_day) for cron in crons)


def event_of(expression: str) -> str | None:
    """Return `@reboot` or `@start` if the expression is one of those, which have no times."""
    word = expression.strip().lower()
    return word if word in (REBOOT, START) else None


def uses_hash(expression: str) -> bool:
    return _HASHED_TERM.search(expression) is not None


@lru_cache(maxsize=4096)
def parse_cron(expression: str, seed: str = "", *, both_days: bool = False) -> Cron:
    """Read an expression. `seed` is what H hashes; `both_days` overrides cron's "either" rule."""
    written = _split(expression)
    plain = tuple(field.normalise(text, seed) for field, text in zip(FIELDS, written, strict=True))
    _, any_minute, any_hour, any_day, _, any_weekday = (text[0] in "*?" for text in written)
    cron = Cron(
        written,
        plain,
        either_day=not (any_day or any_weekday or both_days),
        fixed_time=not (any_minute or any_hour),
    )
    if next(cron.wall_times(_ANY_TIME), None) is None:
        raise BadValueError(
            message(
                "cron_never_fires",
                "This never fires: no date has “{value}” in the {field} field and fits the rest.",
                field=DAY.label,
                value=excerpt(written[3]),
            )
        )
    return cron


def _split(expression: str) -> tuple[str, ...]:
    text = expression.strip()
    if text.startswith("@") and text.lower() not in _MACROS:
        raise BadValueError(
            message(
                "cron_unknown_macro",
                "The expression “{value}” is not a known macro. Use one of: {known}.",
                value=excerpt(text),
                known=", ".join([*_MACROS, REBOOT, START]),
            )
        )
    match _MACROS.get(text.lower(), text).split():
        case [_, _, _, _, _] as fields:
            return ("0", *fields)
        case [_, _, _, _, _, _] as fields if not re.match(r"[0-9]{4}", fields[5]):
            return tuple(fields)
        case [*fields, "*"] if len(fields) == 6:
            return tuple(fields)
        case [*fields, year] if len(fields) in (5, 6):
            raise BadValueError(
                message(
                    "cron_year",
                    "The year field can only be *, not “{value}”. "
                    "To limit a job to some years, give it not_before and not_after.",
                    value=excerpt(year),
                )
            )
        case fields:
            raise BadValueError(
                message(
                    "cron_field_count",
                    "A cron expression has five fields, or six with seconds first; "
                    "“{value}” has {count}.",
                    value=excerpt(text),
                    count=len(fields),
                )
            )
