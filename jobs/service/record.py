"""Writes starts, output and results in batches. While the database is away, they wait here."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from jobs.model.lifecycle import Outcome
from jobs.scripts.supervisor.capture import CappedOutput
from jobs.scripts.supervisor.protocol import Printed
from jobs.store import output, results
from jobs.store.database import Database
from jobs.store.output import Chunk
from jobs.store.results import Start

_BATCH_SECONDS = 0.04


@dataclass
class _Batch:
    """What there is to say about the attempts of one claim."""

    starts: dict[int, Start] = field(default_factory=dict)
    output: dict[int, CappedOutput] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)


class Recorder:
    def __init__(self, database: Database, wake: Callable[[], None], *, output_cap: int) -> None:
        self._database = database
        self._wake = wake
        self._output_cap = output_cap
        self._lock = threading.Lock()
        self._gathering: defaultdict[str, _Batch] = defaultdict(_Batch)
        self._writing: list[tuple[str, _Batch, list[Chunk]]] = []
        self._next_write = 0.0

    def started(self, claim: str, start: Start) -> None:
        with self._lock:
            self._batch(claim).starts[start.attempt_id] = start

    def printed(self, claim: str, report: Printed) -> None:
        with self._lock:
            pending = self._batch(claim).output
            if report.attempt_id not in pending:
                pending[report.attempt_id] = CappedOutput(self._output_cap)
            pending[report.attempt_id].add(report.data, end_offset=report.end_offset)

    def ended(self, claim: str, outcome: Outcome) -> None:
        with self._lock:
            batch = self._batch(claim)
            batch.starts.pop(outcome.attempt_id, None)  # The outcome has the start too.
            batch.outcomes.append(outcome)

    def unrecorded(self) -> set[int]:
        """The attempts that have ended, though the database may not know it yet."""
        with self._lock:
            batches = [*self._gathering.values(), *(batch for _, batch, _ in self._writing)]
            return {outcome.attempt_id for batch in batches for outcome in batch.outcomes}

    def step(self) -> float | None:
        if (early := self._next_write - time.monotonic()) > 0:
            return early
        with self._lock:
            if not self._writing:
                self._writing = [
                    (claim, batch, _chunks(batch)) for claim, batch in self._gathering.items()
                ]
                self._gathering.clear()
        if not self._writing:
            return None
        self._next_write = time.monotonic() + _BATCH_SECONDS
        with self._database.write() as tx:
            for claim, batch, chunks in self._writing:
                output.append(tx, claim, chunks, cap=self._output_cap)
                results.record(
                    tx, claim, starts=list(batch.starts.values()), outcomes=batch.outcomes
                )
        with self._lock:
            self._writing = []
        return 0

    def _batch(self, claim: str) -> _Batch:
        if not self._gathering:
            self._wake()
        return self._gathering[claim]


def _chunks(batch: _Batch) -> list[Chunk]:
    return [Chunk(id_, *chunk) for id_, pending in batch.output.items() for chunk in pending.take()]
