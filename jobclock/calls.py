"""Checks a call where it is made, since some calls never pass through the service's own checks."""

import json
import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from math import isfinite
from typing import Any, NamedTuple, NoReturn, Protocol
from uuid import UUID, uuid4

from jobclock.durations import LONGEST, seconds_in
from jobclock.errors import InvalidCallError, Text, message

MOST_BYTES = 256 * 1024
LONGEST_KEY = 255
DEEPEST = 32
YEARS = range(1970, 3000)

Key = str | int | UUID

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class Call(NamedTuple):
    """The call that waits under a key."""

    job: str
    key: str
    due_at: datetime
    created: bool
    """It is false if an earlier call with this key was kept."""
    replaced: bool = False


class NewCall(NamedTuple):
    key: str
    at: datetime | None
    delay: timedelta
    replace: bool
    inputs: dict[str, Any]
    """Those of `args`, `kwargs` and `params` that are not empty."""


class CallStore(Protocol):
    """Where calls go: to the service, into a transaction, or to a test's fixture."""

    def schedule(self, job: str, call: NewCall) -> Call: ...

    def cancel(self, job: str, key: str) -> bool: ...


def new_call(
    *, key: Key | None, at: object, delay: object, replace: bool, **inputs: object
) -> NewCall:
    if at is not None and delay is not None:
        refuse(message("two_ends", "Give a time or a duration, not both."), "delay")
    return NewCall(
        key=uuid4().hex if key is None else checked_key(key),
        at=None if at is None else _checked_time(at),
        delay=checked_duration(delay, "delay") if delay is not None else timedelta(),
        replace=bool(replace),
        inputs=_checked_inputs(inputs),
    )


def checked_key(key: object) -> str:
    text = str(key)
    is_plain = isinstance(key, Key) and not _CONTROL_CHARACTER.search(text)
    if not is_plain or len(text) > LONGEST_KEY or text in ("", ".", ".."):
        refuse(
            message(
                "bad_call_key",
                "A key is one line of text, a whole number or a UUID, of 1 to {limit} characters. "
                "It cannot be . or ..",
                limit=LONGEST_KEY,
            ),
            "key",
        )
    return text


def checked_duration(value: object, place: str) -> timedelta:
    seconds = seconds_in(value)
    if seconds is None or not 0 <= seconds <= LONGEST.total_seconds():
        refuse(
            message(
                "bad_duration",
                "“{value}” is not a duration. Write it like 90s, 1h30m or 2d.",
                value=value,
            ),
            place,
        )
    return timedelta(seconds=seconds)


def check_against_job(call: NewCall, fields: Mapping[str, Any]) -> None:
    for name in call.inputs.get("params", {}).keys() - fields.get("params", {}).keys():
        unknown = message("unknown_param", "The job declares no parameter “{name}”.", name=name)
        refuse(unknown, "params")
    if call.inputs.keys() - {"params"} and not fields.get("takes_arguments"):
        refuse(
            message(
                "takes_no_arguments",
                "A call can bring args and kwargs only to a job with takes_arguments.",
            ),
            "args" if "args" in call.inputs else "kwargs",
        )


def not_json(value: object, place: str, depth: int = 1) -> Text | None:
    """Name the first part of a value that would not come back from JSON as it is."""
    if depth > DEEPEST:
        return message("too_deep", "Values can be nested {limit} deep at most.", limit=DEEPEST).at(
            place.partition("[")[0]
        )
    match value:
        case None | int():
            return None
        case float() if isfinite(value):
            return None
        case str() if value.isascii() or value == value.encode(errors="replace").decode():
            return None
        case list() | tuple():
            parts: Iterable[tuple[object, object]] = enumerate(value)
        case dict() if all(isinstance(name, str) and not not_json(name, "") for name in value):
            parts = value.items()
        case _:
            refusal = message("not_json", "This must be plain JSON data.")
            return refusal.at(f"{place} = {reprlib.repr(value)}")
    faults = (not_json(part, f"{place}[{name!r}]", depth + 1) for name, part in parts)
    return next(filter(None, faults), None)


def refuse(text: Text, place: str) -> NoReturn:
    raise InvalidCallError(text.at(place)) from None


def _checked_time(at: object) -> datetime:
    with suppress(ValueError):
        at = datetime.fromisoformat(at) if isinstance(at, str) else at
    if not isinstance(at, datetime) or at.utcoffset() is None or at.year not in YEARS:
        refuse(
            message(
                "time_without_zone",
                "Give a datetime with a time zone, such as datetime.now(UTC), or use delay.",
            ),
            "at",
        )
    return at


def _checked_inputs(given: Mapping[str, object]) -> dict[str, Any]:
    inputs, size = {}, 0
    for name, value in given.items():
        if value is None:
            continue
        if name == "args" and not isinstance(value, list | tuple):
            refuse(message("not_a_list", "This must be a list."), name)
        if name != "args":
            if not isinstance(value, Mapping):
                refuse(message("not_a_mapping", "This must be a mapping of names to values."), name)
            value = dict(value)
        if fault := not_json(value, name):
            raise InvalidCallError(fault)
        text = json.dumps(value, ensure_ascii=False)
        if (size := size + len(text.encode())) > MOST_BYTES:
            refuse(
                message("too_many_bytes", "This can be {limit} bytes at most.", limit=MOST_BYTES),
                name,
            )
        if value:
            inputs[name] = json.loads(text)  # The caller may go on changing its own.
    for name, text in inputs.get("params", {}).items():
        if not isinstance(text, str) or "\0" in text:
            refuse(message("not_text", "This must be text."), f"params[{name!r}]")
    return inputs
