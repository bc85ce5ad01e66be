"""The service's log: one line per event, for a person or as JSON.

An event has a stable name and fields. What it has to explain is a Message, in the service's
language.
"""

import json
import logging
import re
import sys
import traceback
from contextlib import suppress
from datetime import datetime
from typing import Any

import structlog
from structlog.typing import EventDict, FilteringBoundLogger

from jobs.messages import Message

log: FilteringBoundLogger = structlog.get_logger()

_BARE_WORD = re.compile(r"[\w.:/@+?=-]+")
_COLOURS = {"warning": "\x1b[33m", "error": "\x1b[31m", "critical": "\x1b[31m"}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def configure_logging(*, as_json: bool, level: str) -> None:
    structlog.configure(
        processors=[_as_json if as_json else _as_text],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)


class _Stderr:
    def _write(self, line: str) -> None:
        # A full disk or a closed pipe must not stop the duty that had something to say.
        with suppress(OSError):
            sys.stderr.write(line + "\n")

    debug = info = warning = error = critical = _write


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = logging.ERROR if record.levelno > logging.WARNING else logging.WARNING
        error = record.exc_info[1] if record.exc_info else None
        log.log(level, record.name, detail=record.getMessage().strip(), error=error)


def _as_json(_: object, level: str, fields: EventDict) -> str:
    line = {"time": datetime.now().astimezone(), "level": level}
    line.update((name, value) for name, value in fields.items() if value is not None)
    if isinstance(detail := fields.get("detail"), Message):
        line["code"] = detail.code
    return json.dumps(line, ensure_ascii=False, default=_plain)


def _as_text(_: object, level: str, fields: EventDict) -> str:
    event, detail, error = (
        fields.pop("event"),
        fields.pop("detail", None),
        fields.pop("error", None),
    )
    words = [f"{name}={_word(value)}" for name, value in fields.items() if value is not None]
    if detail:
        words.append(f" {detail}")
    # A job's name or error must not be able to forge a line or steer the terminal.
    text = _UNPRINTABLE.sub(" ", " ".join(words))
    line = f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S} {level:<7} {event:<16} {text}"
    if level in _COLOURS and sys.stderr.isatty():
        line = f"{_COLOURS[level]}{line}\x1b[0m"
    return f"{line}\n{_plain(error)}" if error else line


def _word(value: Any) -> str:
    text = _plain(value)
    return text if _BARE_WORD.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _plain(value: Any) -> str:
    if isinstance(value, BaseException):
        return "".join(traceback.format_exception(value)).rstrip()
    return value.isoformat() if isinstance(value, datetime) else str(value)
