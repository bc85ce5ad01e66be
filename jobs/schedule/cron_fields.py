"""Reads one field of a cron expression and rewrites it in the plain form that cronsim takes."""

import re
import zlib
from dataclasses import dataclass

from jobs.errors import BadValueError
from jobs.messages import Message, excerpt, message

_MONTHS = (
    *("JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE"),
    *("JULY", "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"),
)
_WEEKDAYS = ("SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY")

_VALUE = r"[0-9]{1,9}|[A-Z]{3,9}"
_SPAN = re.compile(
    rf"(?:(?P<all>[*?])|(?P<hash>H)(?:\((?P<low>{_VALUE})-(?P<high>{_VALUE})\))?"
    rf"|(?P<first>{_VALUE})(?:-(?P<last>{_VALUE}))?)(?:/(?P<step>[0-9]{{1,9}}))?"
)
_WEEKDAY_OF_MONTH = re.compile(rf"(?P<day>{_VALUE})(?:L|#(?P<nth>[0-9]{{1,9}}))")
_QUARTZ_ONLY = re.compile(r"[0-9]+W|L-[0-9]+W?")


@dataclass(frozen=True)
class CronField:
    label: Message
    low: int
    high: int
    names: tuple[str, ...] = ()
    # A range wraps after `wraps_after`, and H picks `hash_high` at most. Both default to `high`.
    wraps_after: int | None = None
    hash_high: int | None = None

    def normalise(self, text: str, seed: str) -> str:
        """Rewrite names as numbers, `?` as `*`, and H and ranges that wrap as lists."""
        terms = dict.fromkeys(text.upper().split(","))
        plain = ",".join(self._term(term, text, seed) for term in terms)
        # Repeats are dropped, because a long list of ranges that wrap has thousands of them.
        return ",".join(dict.fromkeys(plain.split(",")))

    def _term(self, term: str, text: str, seed: str) -> str:
        if self is DAY and term in ("L", "LW"):
            return term
        if self is DAY and _QUARTZ_ONLY.fullmatch(term):
            raise BadValueError(
                message(
                    "cron_unsupported",
                    "“{value}” is not supported in the {field} field. L and LW are.",
                    field=self.label,
                    value=excerpt(term),
                )
            )
        if self is WEEKDAY and (match := _WEEKDAY_OF_MONTH.fullmatch(term)):
            day = self._value(match["day"], text)
            if match["nth"] is None:
                return f"{day}L"
            return f"{day}#{self._within(int(match['nth']), 1, 5)}"
        if match := _SPAN.fullmatch(term):
            return self._span(match, text, seed)
        raise self._unreadable(text)

    def _span(self, match: re.Match[str], text: str, seed: str) -> str:
        step = int(match["step"] or 1)
        if step == 0:
            raise BadValueError(
                message(
                    "cron_zero_step", "A step in the {field} field cannot be 0.", field=self.label
                )
            )
        suffix = f"/{step}" if match["step"] else ""
        if match["all"]:
            return f"*{suffix}"
        if match["hash"]:
            return self._hashed(match, text, seed)
        first = self._value(match["first"], text)
        if match["last"] is None:
            return f"{first}-{self.high}{suffix}" if suffix else str(first)
        last = self._value(match["last"], text)
        if first <= last:
            return f"{first}-{last}{suffix}"
        return ",".join(map(str, self._range(first, last)[::step]))

    def _hashed(self, match: re.Match[str], text: str, seed: str) -> str:
        if match["low"]:
            values = self._range(self._value(match["low"], text), self._value(match["high"], text))
        else:
            values = self._range(self.low, self.hash_high or self.high)
        digest = hash_of(seed, self.label.code)
        step = min(int(match["step"] or len(values)), len(values))
        return ",".join(map(str, values[digest % step :: step]))

    def _range(self, first: int, last: int) -> list[int]:
        if first <= last:
            return list(range(first, last + 1))
        top = self.wraps_after or self.high
        return [*range(first, top + 1), *range(self.low, last + 1)]

    def _value(self, word: str, text: str) -> int:
        if word.isdigit():
            return self._within(int(word), self.low, self.high)
        for number, name in enumerate(self.names, start=self.low):
            if name.startswith(word):
                return number
        raise self._unreadable(text)

    def _within(self, value: int, low: int, high: int) -> int:
        if low <= value <= high:
            return value
        raise BadValueError(
            message(
                "cron_out_of_range",
                "{value} is out of range in the {field} field: use {low} to {high}.",
                field=self.label,
                value=value,
                low=low,
                high=high,
            )
        )

    def _unreadable(self, text: str) -> BadValueError:
        if foreign := next((character for character in text if not character.isascii()), None):
            return BadValueError(
                message(
                    "cron_foreign_character",
                    "The {field} field has the character “{character}” ({codepoint}), which cron "
                    "does not know. Type the field again in plain ASCII.",
                    field=self.label,
                    character=excerpt(foreign),
                    codepoint=f"U+{ord(foreign):04X}",
                )
            )
        return BadValueError(
            message(
                "cron_bad_field",
                "“{value}” is not valid in the {field} field. Use values from {low} to {high}, "
                "lists (1,5), ranges (1-5), steps (*/5) or *.",
                field=self.label,
                value=excerpt(text),
                low=self.low,
                high=self.high,
            )
        )


SECOND = CronField(message("cron_second", "second"), 0, 59)
MINUTE = CronField(message("cron_minute", "minute"), 0, 59)
HOUR = CronField(message("cron_hour", "hour"), 0, 23)
DAY = CronField(message("cron_day", "day-of-month"), 1, 31, hash_high=28)
MONTH = CronField(message("cron_month", "month"), 1, 12, _MONTHS)
WEEKDAY = CronField(
    message("cron_weekday", "day-of-week"), 0, 7, _WEEKDAYS, wraps_after=6, hash_high=6
)
FIELDS = (SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY)


def hash_of(seed: str, purpose: str) -> int:
    """Stored jobs depend on this hash: another one would move their times."""
    return zlib.crc32(f"{seed}\n{purpose}".encode())
