"""Polls a run and its output to the end, through restarts of the service and lost connections."""

import time
from collections.abc import Callable, Iterator, Mapping
from math import inf
from typing import Any

from jobs.client.connection import ApiConnection, Model, path
from jobs.errors import UnavailableError
from jobs.model.output import OutputPiece
from jobs.model.run import Run

_SHORTEST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0


class RunPoller:
    def __init__(
        self,
        api: ApiConnection,
        *,
        patience: float,
        on_outage: Callable[[UnavailableError], None] | None,
    ) -> None:
        self._api, self._patience, self._on_outage = api, patience, on_outage

    def wait(self, run_id: int, *, timeout: float | None) -> Run:
        deadline = time.monotonic() + (inf if timeout is None else timeout)
        pauses = _pauses()
        while (run := self._ask(Run, "GET", path("runs", run_id), deadline=deadline)).active:
            if time.monotonic() >= deadline:
                raise TimeoutError(run_id)
            time.sleep(next(pauses))
        return run

    def output(
        self, run_id: int, which: Mapping[str, object], *, follow: bool, tail: int | None
    ) -> Iterator[bytes]:
        pieces = self._pieces(run_id, dict(which))
        if tail is not None:
            kept = b""
            for piece in pieces:
                kept = _last_lines(kept + piece.data, tail)
                if piece.caught_up:
                    break
            yield kept
        if follow:
            yield from (piece.data for piece in pieces if piece.data)

    def _pieces(self, run_id: int, request: dict[str, Any]) -> Iterator[OutputPiece]:
        address = path("runs", run_id, "output", "next")
        pauses = _pauses()
        while True:
            piece = self._ask(OutputPiece, "POST", address, body=request)
            request["position"] = piece.position.model_dump(mode="json")
            yield piece
            if piece.finished:
                return
            if piece.data:
                pauses = _pauses()
            if piece.caught_up:
                time.sleep(next(pauses))

    def _ask(
        self, model: type[Model], method: str, path: str, *, deadline: float = inf, **options: Any
    ) -> Model:
        """Repeat a request until the service answers. Use it only for one that changes nothing."""
        give_up_at, pauses = None, _pauses()
        while True:
            try:
                return self._api.ask(model, method, path, **options)
            except UnavailableError as error:
                # A service that has never answered is more likely absent than restarting.
                if not self._api.has_answered:
                    raise
                if give_up_at is None:
                    give_up_at = min(time.monotonic() + self._patience, deadline)
                    if self._on_outage:
                        self._on_outage(error)
                if time.monotonic() >= give_up_at:
                    raise
            time.sleep(next(pauses))


def _pauses() -> Iterator[float]:
    pause = _SHORTEST_PAUSE
    while True:
        yield pause
        pause = min(1.5 * pause, _LONGEST_PAUSE)


def _last_lines(text: bytes, count: int) -> bytes:
    """A last line that has no line end counts as a line, as it does for `tail`."""
    start = len(text) - text.endswith(b"\n")
    for _ in range(count):
        start = text.rfind(b"\n", 0, start)
        if start < 0:
            return text
    return text[start + 1 :]
