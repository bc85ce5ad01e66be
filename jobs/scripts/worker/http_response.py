"""Compares the response to an `http` job's request with what the job expects."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from jobs.messages import Message, message
from jobs.scripts.json_paths import values_at

LARGEST_BODY_MIB = 16

_LONGEST_QUOTE = 200
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Expected(NamedTuple):
    """The fields of a job's `expect_response`."""

    status: Sequence[int] = ()
    contains: Sequence[str] = ()
    json: Mapping[str, Any] = {}

    @property
    def needs_body(self) -> bool:
        return bool(self.contains or self.json)


def status_miss(expected: Expected, status: int) -> Message | None:
    if status in (expected.status or range(200, 300)):
        return None
    if not expected.status:
        return message("http_status", "The server answered with status {status}.", status=status)
    return message(
        "http_other_status",
        "The server answered with status {status}, but the job expects {expected}.",
        status=status,
        expected=" / ".join(map(str, expected.status)),
    )


def body_misses(expected: Expected, body: bytes, encoding: str) -> Iterator[Message]:
    if len(body) > LARGEST_BODY_MIB * 2**20:
        yield message(
            "http_body_too_large",
            "The response is larger than {limit} MiB, so it cannot be checked.",
            limit=LARGEST_BODY_MIB,
        )
        return
    text = body.decode(encoding, errors="replace").removeprefix("\N{BYTE ORDER MARK}")
    for wanted in expected.contains:
        if wanted not in text:
            yield message(
                "http_text_missing",
                "The response does not contain “{expected}”. It is “{body}”.",
                expected=_quote(wanted),
                body=_quote(text),
            )
    if expected.json:
        yield from _json_misses(expected.json, text)


def _json_misses(expected: Mapping[str, Any], text: str) -> Iterator[Message]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        yield message(
            "http_not_json",
            "The job expects JSON, but the response is “{body}”.",
            body=_quote(text),
        )
        return
    for path, wanted in expected.items():
        found = values_at(path, document)
        if not found:
            yield message(
                "http_path_missing",
                "The response has nothing at {path}, but the job expects {expected}. "
                "It is “{body}”.",
                path=_quote(path),
                expected=_quote_json(wanted),
                body=_quote(text),
            )
        for value in found:
            if not _is_same(value, wanted):
                yield message(
                    "http_other_value",
                    "The response has {value} at {path}, but the job expects {expected}.",
                    value=_quote_json(value),
                    path=_quote(path),
                    expected=_quote_json(wanted),
                )


def _is_same(one: Any, other: Any) -> bool:
    """Compare as JSON does. Python alone would take false for 0, and true for 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _quote_json(value: Any) -> str:
    if isinstance(value, str):
        return f'"{_quote(value)}"'
    return _quote(json.dumps(value, ensure_ascii=False))


def _quote(text: str) -> str:
    """Shorten a text for a reason, but never in the middle of a variable's value.

    Any variable may be a secret, and the service masks only whole ones.
    """
    end = _LONGEST_QUOTE
    forms = {
        form
        for value in map(str.strip, os.environ.values())
        for form in (value, json.dumps(value)[1:-1], *map(str.strip, value.splitlines()))
        if form
    }
    while cut_values := [
        start
        for form in forms
        if (start := text.find(form, max(end - len(form) + 1, 0), end + len(form) - 1)) >= 0
    ]:
        end = min(cut_values)
    return _CONTROL_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", text[:end]) + "…" * (len(text) > end)
