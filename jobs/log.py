"""The service's log: one line per event, for a person or as JSON.

An event has a stable name and fields. What it has to explain is a Message, in the service's
language.
"""

import json
import logging
import re
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import structlog
from structlog.typing import EventDict, FilteringBoundLogger

from jobs.messages import Message

log: FilteringBoundLogger = structlog.get_logger()

_GATHER_SECONDS = 0.05
_MOST_UNWRITTEN = 100_000
_BARE_WORD = re.compile(r"[\w.:/@+?=-]+")
_COLOURS = {"warning": "\x1b[33m", "error": "\x1b[31m", "critical": "\x1b[31m"}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


@contextmanager
def logging_to_stderr(*, as_json: bool, level: str) -> Iterator[None]:
    writer = _Writer(_as_json if as_json else _as_text)
    structlog.configure(
        processors=[lambda _, level, fields: ((level, fields), {})],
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
    """Writes on a thread of its own, so that a slow terminal or a full pipe delays no job."""

    def __init__(self, render: Callable[[float, str, EventDict], str]) -> None:
        super().__init__(name="log", daemon=True)
        self._render = render
        self._events: deque[tuple[float, str, EventDict]] = deque(maxlen=_MOST_UNWRITTEN)
        self._pending = threading.Event()
        self._flushing = threading.Lock()

    def take(self, level: str, fields: EventDict) -> None:
        self._events.append((time.time(), level, fields))
        if not self._pending.is_set():
            self._pending.set()

    debug = info = warning = error = critical = take  # structlog calls the level by its name.

    def run(self) -> None:
        while self._pending.wait():
            time.sleep(_GATHER_SECONDS)
            self._pending.clear()
            self.flush()

    def flush(self) -> None:
        with self._flushing:
            lines = [self._line(*self._events.popleft()) for _ in range(len(self._events))]
            with suppress(OSError):  # A full disk or a closed pipe must not end the log for good.
                sys.stderr.write("".join(f"{line}\n" for line in lines))
                sys.stderr.flush()

    def _line(self, at: float, level: str, fields: EventDict) -> str:
        event = fields.get("event")
        try:
            return self._render(at, level, fields)
        except Exception as error:  # A value that cannot be shown must not end the log either.
            return self._render(at, level, {"event": event, "error": error})


class _LibraryHandler(logging.Handler):
    _last: tuple[object, int] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        # Without file descriptors, asyncio says so thousands of times a second.
        if self._last == (this := (record.msg, int(record.created))):
            return
        self._last = this
        level = logging.ERROR if record.levelno > logging.WARNING else logging.WARNING
        error = record.exc_info[1] if record.exc_info else None
        log.log(level, record.name, detail=record.getMessage().strip(), error=error)


def _as_json(at: float, level: str, fields: EventDict) -> str:
    given = {name: value for name, value in fields.items() if value is not None}
    line = {"time": datetime.fromtimestamp(at, UTC).isoformat(), "level": level, **given}
    if isinstance(detail := fields.get("detail"), Message):
        line["code"] = detail.code
    return _JSON.encode(line)


def _as_text(at: float, level: str, fields: EventDict) -> str:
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
    line = f"{time.strftime('%F %T', time.localtime(at))} {level:<7} {event:<16} {text}"
    if level in _COLOURS and sys.stderr.isatty():
        line = f"{_COLOURS[level]}{line}\x1b[0m"
    return f"{line}\n{_plain(error)}" if error else line


def _word(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value)
    text = _plain(value)
    return text if _BARE_WORD.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _plain(value: Any) -> str:
    if isinstance(value, BaseException):
        return "".join(traceback.format_exception(value)).rstrip()
    return value.isoformat() if isinstance(value, datetime) else str(value)


_JSON = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=_plain)
