"""What the lines of JOB_REPORT mean: progress, values and state."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from jobs.processes.protocol import Progress, ReportFault
from jobs.processes.supervisor.capture import Masker
from jobs.report_limits import LONGEST_MESSAGE, LONGEST_NAME, MOST_BYTES, MOST_NAMES, is_state_name

_STATE = "state."
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_AMOUNT = r"[0-9]{1,18}(?:\.[0-9]+)?"
_PROGRESS = re.compile(rf"({_AMOUNT})(?: ?(%)| ?/ ?({_AMOUNT}))?(?:\s+(.*))?", re.DOTALL)
_DEEPEST = 32
_LONGEST_ESTIMATE_SECONDS = 365 * 86_400


class RefusedError(Exception):
    def __init__(self, fault: ReportFault) -> None:
        self.fault = fault


class _Entries:
    """Named values, within the limits of their number and their size."""

    def __init__(self, initial: Mapping[str, Any]) -> None:
        self._sizes = {name: len(name) + len(json.dumps(each)) for name, each in initial.items()}
        self._total = sum(self._sizes.values())
        self.changed: dict[str, Any] = {}

    def put(self, name: str, value: Any, encoded: str) -> None:
        size = len(name) + len(encoded)
        total = self._total - self._sizes.get(name, 0) + size
        if total > MOST_BYTES or (name not in self._sizes and len(self._sizes) >= MOST_NAMES):
            raise RefusedError(ReportFault.TOO_MUCH)
        self._total, self._sizes[name], self.changed[name] = total, size, value

    def remove(self, name: str) -> None:
        self._total -= self._sizes.pop(name, 0)
        self.changed[name] = None


class ReportLines:
    """All that one attempt has reported. The last line of a name counts."""

    def __init__(self, state: Mapping[str, str], secrets: Sequence[str]) -> None:
        self.values, self.state = _Entries({}), _Entries(state)
        self.progress: Progress | None = None
        self._masker = Masker(secrets) if secrets else None
        self._first: tuple[float, float] | None = None
        """The time and the amount from which the speed is measured."""

    def add(self, line: bytes, now: float) -> None:
        """Raise RefusedError if some of the line is left out."""
        faults = []
        for name, value in _pairs(line):
            try:
                self._add(name, value, now)
            except RefusedError as error:
                faults.append(error)
        if faults:
            raise faults[0]

    def masked(self, text: str) -> str:
        if not self._masker:
            return text
        return self._masker.feed(text.encode(), last=True).decode(errors="replace")

    def _add(self, name: str, value: Any, now: float) -> None:
        if name == "progress":
            self._set_progress(_as_text(value), now)
        elif name.startswith(_STATE):
            self._set_state(self.masked(name.removeprefix(_STATE)), self.masked(_as_text(value)))
        elif f"{name}." == _STATE and isinstance(value, dict):
            for key, text in value.items():
                self._add(_STATE + key, text, now)
        elif 0 < len(name) <= LONGEST_NAME and name.isprintable():
            self._set_value(self.masked(name), value)
        else:
            raise RefusedError(ReportFault.UNREADABLE)

    def _set_value(self, name: str, value: Any) -> None:
        if isinstance(value, _Typed):
            value = _number_or_text(str(value))
        encoded = json.dumps(value)
        if (masked := self.masked(encoded)) != encoded:
            value = encoded = masked
            with suppress(ValueError):  # A number in which a secret was masked is text now.
                value = json.loads(masked)
        self.values.put(name, value, encoded)

    def _set_state(self, name: str, text: str) -> None:
        if not is_state_name(name):
            raise RefusedError(ReportFault.BAD_STATE_NAME)
        if "\0" in text:
            raise RefusedError(ReportFault.UNREADABLE)
        if text:
            self.state.put(name, text, json.dumps(text))
        else:
            self.state.remove(name)

    def _set_progress(self, text: str, now: float) -> None:
        match = _PROGRESS.fullmatch(text)
        if not match:
            raise RefusedError(ReportFault.UNREADABLE)
        done, total = _amount(match[1]), 100 if match[2] else _amount(match[3] or "0") or None
        # A script that resumes, or begins a new phase, has not done the first part just now.
        if not (self._first and self.progress and self.progress.done <= done):
            self._first = now, done
        since, done_then = self._first
        ends_at = None
        if total and now > since and done_then < done < total:
            left = (now - since) * (total - done) / (done - done_then)
            ends_at = now + left if left < _LONGEST_ESTIMATE_SECONDS else None
        message = self.masked(match[4] or "")[:LONGEST_MESSAGE]
        self.progress = Progress(done, total, message or None, ends_at)


class _Typed(str):
    """The text after `name=`, which may stand for a number. A string in JSON never does."""

    __slots__ = ()


def _pairs(line: bytes) -> list[tuple[str, Any]]:
    try:
        text = line.decode("utf-8-sig").strip()
        if text.startswith("{"):
            found = json.loads(text, parse_float=_finite, parse_constant=_finite)
            json.dumps(found, ensure_ascii=False).encode()  # It may hold half of a surrogate pair.
            if _depth(found) <= _DEEPEST:
                return list(found.items())
        elif "=" in text:
            name, _, value = text.partition("=")
            return [(name.strip(), _Typed(value.strip()))]
        elif not text:
            return []
    except (ValueError, RecursionError):
        pass
    raise RefusedError(ReportFault.UNREADABLE)


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _number_or_text(text: str) -> float | str:
    with suppress(ValueError):
        if match := _NUMBER.fullmatch(text):
            return _finite(text) if match.lastindex else int(text)
    return text


def _amount(text: str) -> float:
    return float(text) if "." in text else int(text)


def _as_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else "" if value is None else json.dumps(value)
