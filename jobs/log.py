"""The service's log: one line per event, for a person or as JSON.

An event has a stable name and fields. Its `detail` is a Message, and its `error` is an exception.
The caller only adds the level and the time. A thread of the log's own renders and writes the line,
so a Message comes out in the service's language, even if it was logged during someone's request.
"""

import json
import logging
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

import structlog
from structlog.processors import JSONRenderer, TimeStamper, add_log_level, format_exc_info
from structlog.typing import EventDict, FilteringBoundLogger, Processor, WrappedLogger

from jobs.messages import Message

log: FilteringBoundLogger = structlog.get_logger()

# The writer waits this long after an event, so that a burst of events needs only one write.
_WRITE_DELAY_SECONDS = 0.05
_MOST_UNWRITTEN = 100_000
_BARE_WORD = re.compile(r"[\w.:/@+?=-]+")
_COLOURS = {"warning": "\x1b[33m", "error": "\x1b[31m", "critical": "\x1b[31m"}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


@contextmanager
def logging_to_stderr(*, as_json: bool, level: str) -> Iterator[None]:
    # `json.dumps` would build a new encoder for each line.
    encoder = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_plain)
    to_json = JSONRenderer(lambda fields, **_: encoder.encode(fields))
    writer = _Writer(
        [_add_traceback, _json_fields, to_json] if as_json else [_add_traceback, _text_line]
    )
    structlog.configure(
        processors=[add_log_level, TimeStamper(key="time"), _as_one_argument],
        logger_factory=lambda: writer,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    writer.start()
    try:
        yield
    finally:
        writer.flush()


class _Writer(threading.Thread):
    """Runs the last processors and writes, so that a slow terminal or a full pipe delays no job."""

    def __init__(self, processors: Sequence[Processor]) -> None:
        super().__init__(name="log", daemon=True)
        self._processors = processors
        self._events: deque[EventDict] = deque(maxlen=_MOST_UNWRITTEN)
        self._pending = threading.Event()
        self._flushing = threading.Lock()

    def add(self, fields: EventDict) -> None:
        self._events.append(fields)
        if not self._pending.is_set():
            self._pending.set()

    debug = info = warning = error = critical = add  # structlog calls the level by its name.

    def run(self) -> None:
        while self._pending.wait():
            time.sleep(_WRITE_DELAY_SECONDS)
            self._pending.clear()
            self.flush()

    def flush(self) -> None:
        with self._flushing:
            lines = [self._line(self._events.popleft()) for _ in range(len(self._events))]
            with suppress(OSError):  # A full disk or a closed pipe must not end the log for good.
                sys.stderr.write("".join([f"{line}\n" for line in lines]))
                sys.stderr.flush()

    def _line(self, fields: EventDict) -> Any:
        at, level, event = fields["time"], fields["level"], fields.get("event")
        try:
            return self._render(fields)
        except Exception as error:  # A value that cannot be shown must not end the log either.
            return self._render({"time": at, "level": level, "event": event, "error": error})

    def _render(self, event: Any) -> Any:
        level = event["level"]
        for processor in self._processors:
            event = processor(self, level, event)
        return event


class _LibraryHandler(logging.Handler):
    """Turns what libraries log with the standard `logging` into events of our log."""

    _last: tuple[object, int] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        # When it has run out of file descriptors, asyncio says so thousands of times a second.
        if self._last == (this := (record.msg, int(record.created))):
            return
        self._last = this
        level = logging.ERROR if record.levelno > logging.WARNING else logging.WARNING
        try:
            detail = record.getMessage().strip()
        except Exception as error:  # A value that cannot be shown must not raise in the library.
            log.log(level, record.name, error=error)
        else:
            cause = record.exc_info[1] if record.exc_info else None
            log.log(level, record.name, detail=detail, error=cause)


def _as_one_argument(_: WrappedLogger, __: str, fields: EventDict) -> tuple[Any, ...]:
    """Hand the fields to the writer as they are. structlog would copy them into keywords."""
    return (fields,), {}


def _add_traceback(logger: WrappedLogger, level: str, fields: EventDict) -> EventDict:
    if isinstance(error := fields.get("error"), BaseException):
        fields["error"] = format_exc_info(logger, level, {"exc_info": error}).get("exception")
    return fields


def _json_fields(_: WrappedLogger, level: str, fields: EventDict) -> EventDict:
    """Put the time and the level first, leave out what is None, and add a Message's code."""
    line = {"time": _utc_time(fields.pop("time")), "level": level}
    for name, value in fields.items():
        if value is not None:
            line[name] = value
    if isinstance(detail := fields.get("detail"), Message):
        line["code"] = detail.code
    return line


def _text_line(_: WrappedLogger, __: str, fields: EventDict) -> str:
    at, level, event = fields.pop("time"), fields.pop("level"), fields.pop("event")
    detail, error = fields.pop("detail", None), fields.pop("error", None)
    words = [f"{name}={_word(value)}" for name, value in fields.items() if value is not None]
    if detail:
        words.append(f" {detail}")
    # A job's name or error must not be able to forge a line or steer the terminal.
    text = _UNPRINTABLE.sub(" ", " ".join(words))
    line = f"{_local_second(int(at))} {level:<7} {event:<16} {text}"
    if level in _COLOURS and sys.stderr.isatty():
        line = f"{_COLOURS[level]}{line}\x1b[0m"
    return f"{line}\n{error}" if error else line


def _utc_time(at: float) -> str:
    return f"{_utc_second(int(at))}.{int(at % 1 * 1e6):06}+00:00"


# The events of a burst share their second, and formatting it is much of the cost of a line.
@lru_cache(maxsize=1)
def _utc_second(second: int) -> str:
    return time.strftime("%FT%T", time.gmtime(second))


@lru_cache(maxsize=1)
def _local_second(second: int) -> str:
    return time.strftime("%F %T", time.localtime(second))


def _word(value: Any) -> str:
    if isinstance(value, (int, float)):
        return str(value)
    text = _plain(value)
    return text if _BARE_WORD.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _plain(value: Any) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)
