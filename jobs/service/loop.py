"""The one loop that every duty runs in."""

import random
import threading
import time
from collections.abc import Collection
from datetime import timedelta
from typing import Protocol

from jobs.errors import INTERNAL_ERROR, UnavailableError
from jobs.log import log
from jobs.messages import Message
from jobs.rules.events import Signal

IDLE_POLLS = 10
"""How many polls a duty leaves out while it has no work, if a signal tells it of new work."""

_SHORTEST_BACKOFF = 0.5
_LONGEST_BACKOFF = 5.0
# This is far longer than any wait for the database, since an outage is no reason to restart.
_HANGING_SECONDS = 900

_steps_under_way: dict[int, float] = {}


class Duty(Protocol):
    def step(self) -> float | None:
        """Do one bounded batch. Return the seconds until the next, or None to wait until woken."""


class Loop:
    """Calls one duty's steps on a thread, and goes on after any error."""

    def __init__(
        self,
        name: str,
        duty: Duty,
        woken_by: Collection[Signal] = (),
        *,
        woken_every: timedelta | None = None,
        runs_while_draining: bool = False,
    ) -> None:
        self.name, self._duty = name, duty
        self.woken_by, self.woken_every = woken_by, woken_every
        self.runs_while_draining = runs_while_draining
        self.trouble: Message | None = None
        """Why the last step failed."""
        self._woken = threading.Event()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Let the step that is under way be the last."""
        self._stopping.set()
        self._woken.set()

    def join(self, timeout: float) -> None:
        if self._thread:
            self._thread.join(timeout)

    def _run(self) -> None:
        failures = 0
        while True:
            self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                pause = _watched_step(self._duty)
            except Exception as error:
                failures += 1
                self._report(error)
                longest = min(_SHORTEST_BACKOFF * (1 + failures), _LONGEST_BACKOFF)
                self._stopping.wait(random.uniform(_SHORTEST_BACKOFF, longest))
                continue
            if self.trouble:
                log.info("duty.recovered", duty=self.name)
            failures, self.trouble = 0, None
            if pause != 0:
                self._woken.wait(pause)

    def _report(self, error: Exception) -> None:
        if isinstance(error, UnavailableError):
            if error.message != self.trouble:
                log.warning("duty.waiting", duty=self.name, detail=error.message)
            self.trouble = error.message
        else:
            self.trouble = INTERNAL_ERROR
            log.error("duty.failed", duty=self.name, error=error)


def any_duty_hangs() -> bool:
    return any(
        began < time.monotonic() - _HANGING_SECONDS for began in list(_steps_under_way.values())
    )


def _watched_step(duty: Duty) -> float | None:
    _steps_under_way[threading.get_ident()] = time.monotonic()
    try:
        return duty.step()
    finally:
        del _steps_under_way[threading.get_ident()]
