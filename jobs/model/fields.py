"""The kinds of value that jobs and requests are made of."""

import json
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
)

from jobs.errors import BadValueError
from jobs.messages import excerpt, message
from jobs.model import limits, refusals
from jobs.schedule.dates import read_time
from jobs.schedule.durations import parse_duration, write_duration
from jobs.schedule.zones import find_zone

T = TypeVar("T")

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")

NEW_INPUT = {"new_input": True}
"""The validation context of what a person sends, as opposed to what we have stored."""
STORED = {"stored": True}
"""The validation context of a job that is read from the database."""


def when_new(check: Callable[[T], T]) -> AfterValidator:
    """Check new input only, so that a stored job stays readable whatever the rules become."""

    def validate(value: T, info: ValidationInfo) -> T:
        return check(value) if info.context is NEW_INPUT else value

    return AfterValidator(validate)


def _text_within(byte_limit: int) -> Callable[[str], str]:
    def check(text: str) -> str:
        if "\0" in text:
            raise BadValueError(message("nul_character", "Text cannot hold a NUL character."))
        if len(text.encode()) > byte_limit:
            raise BadValueError(refusals.too_many_bytes(byte_limit))
        return text

    return check


def _one_line(text: str) -> str:
    if _CONTROL_CHARACTER.search(text):
        raise BadValueError(
            message("control_character", "This must be one line, with no control characters.")
        )
    return text


def normal_name(text: str) -> str:
    """Return the name with its accents in one form, since systems encode them differently."""
    return unicodedata.normalize("NFC", text)


def still_short(name: str) -> str:
    """Check the length again, since normalising or lowering can make a name too long to read."""
    if len(name) > limits.NAME_LENGTH:
        raise BadValueError(refusals.too_long(limits.NAME_LENGTH))
    return name


def _fits_a_url(text: str) -> str:
    if text in (".", ".."):
        raise BadValueError(message("dots_as_name", "A name of only dots cannot stand in a URL."))
    return _one_line(text)


def _name(text: str) -> str:
    return still_short(normal_name(_fits_a_url(text)))


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[^\s=\x00-\x1f]+", text):
        raise BadValueError(
            message(
                "bad_variable_name",
                "“{name}” cannot be the name of an environment variable.",
                name=excerpt(text),
            )
        )
    return text


def checked_key(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@-]*", text):
        raise BadValueError(
            message(
                "bad_key",
                "“{name}” is not a valid name here. Use letters of any language, digits and "
                "_ . @ -, and do not begin with . @ or -",
                name=excerpt(text),
            )
        )
    return still_short(normal_name(text))


def _scalar_as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise BadValueError(message("not_an_integer", "This must be a whole number."))
    return value


def _plain_json(value: T) -> T:
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        containers = [item for item in level if isinstance(item, list | dict)]
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    if level:
        raise BadValueError(
            message("too_deep", "Values can be nested {limit} deep at most.", limit=limits.NESTING)
        )
    try:
        _text_within(limits.ARGUMENTS_BYTES)(json.dumps(value, allow_nan=False, ensure_ascii=False))
    except BadValueError:
        raise
    except (TypeError, ValueError):
        raise BadValueError(refusals.NOT_JSON) from None
    return value


def _positive(duration: timedelta) -> timedelta:
    if not duration:
        raise BadValueError(message("zero_duration", "This must be longer than 0 seconds."))
    return duration


def parse_moment(value: object) -> datetime:
    moment = read_time(value).moment
    if not limits.FIRST_YEAR <= moment.year <= limits.LAST_YEAR:
        raise BadValueError(
            message(
                "year_out_of_range",
                "The year must be from {low} to {high}.",
                low=limits.FIRST_YEAR,
                high=limits.LAST_YEAR,
            )
        )
    return moment


def is_bare_date(value: object) -> bool:
    return read_time(value).is_bare_date


def _closing_moment(value: object) -> datetime:
    moment = parse_moment(value)
    return moment.replace(hour=23, minute=59, second=59) if is_bare_date(value) else moment


def as_list(value: object) -> object:
    """Let people write `tags: nightly` for `tags: [nightly]`."""
    return [value] if isinstance(value, str) else value


_SHORT = StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH)
_TIME_TEXT = PlainSerializer(datetime.isoformat, return_type=str, when_used="json")
_TIME_SCHEMA = WithJsonSchema({"type": "string", "examples": ["2027-01-31T09:30:00+01:00"]})

WHOLE = BeforeValidator(_not_a_flag)
"""This marks an `int` that refuses true and false, which Python counts as numbers."""

Name = Annotated[str, _SHORT, when_new(_name)]
Key = Annotated[str, _SHORT, when_new(checked_key)]
Line = Annotated[
    str, StringConstraints(min_length=1, max_length=limits.LINE_LENGTH), when_new(_one_line)
]
SearchText = Annotated[Line, AfterValidator(_one_line)]
"""One line of text that is checked in every context, since it never comes from the database."""
Prose = Annotated[
    str, StringConstraints(max_length=limits.DESCRIPTION_LENGTH), when_new(_text_within(limits.MIB))
]
Script = Annotated[
    str,
    StringConstraints(max_length=limits.SCRIPT_BYTES),
    when_new(_text_within(limits.SCRIPT_BYTES)),
]
Value = Annotated[
    str,
    StringConstraints(max_length=limits.VALUE_BYTES),
    BeforeValidator(_scalar_as_text, json_schema_input_type=str | float | bool),
    when_new(_text_within(limits.VALUE_BYTES)),
]
CallKey = Annotated[
    str,
    StringConstraints(min_length=1, max_length=limits.CALL_KEY_LENGTH),
    BeforeValidator(_scalar_as_text, json_schema_input_type=str | int),
    AfterValidator(_fits_a_url),
]
"""A program makes it, so it is kept exactly as it is."""
VariableName = Annotated[str, _SHORT, when_new(_variable_name)]
Variables = Annotated[dict[VariableName, Value], Field(max_length=limits.VARIABLES)]
Several = Annotated[list[T], Field(max_length=limits.LIST_ITEMS), BeforeValidator(as_list)]
PlainJson = Annotated[T, when_new(_plain_json)]
Integer = Annotated[int, Field(ge=-limits.INTEGER, le=limits.INTEGER), WHOLE]
ZoneName = Annotated[str, _SHORT, when_new(lambda name: find_zone(name).key)]

Duration = Annotated[
    timedelta,
    PlainValidator(parse_duration),
    PlainSerializer(write_duration, return_type=str, when_used="json"),
    WithJsonSchema({"type": ["string", "number"], "examples": ["90s", "1h30m"]}),
]
PositiveDuration = Annotated[Duration, AfterValidator(_positive)]

Moment = Annotated[datetime, PlainValidator(parse_moment), _TIME_TEXT, _TIME_SCHEMA]
"""A time that may lack an offset, in which case a job's zone supplies it."""
ClosingMoment = Annotated[datetime, PlainValidator(_closing_moment), _TIME_TEXT, _TIME_SCHEMA]
"""A Moment that ends a span, so that a bare date includes its whole day."""
Instant = Annotated[Moment, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]
"""A time that belongs to no job, and so is in UTC if it has no offset."""
Timestamp = Annotated[
    datetime, _TIME_TEXT, WithJsonSchema({"type": "string", "format": "date-time"})
]
"""A time that we report."""
