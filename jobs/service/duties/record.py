"""Writes starts, output and results in batches. While the database is away, they wait here."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from jobs.errors import UnavailableError
from jobs.log import log
from jobs.processes.protocol import Printed
from jobs.processes.supervisor.capture import CappedOutput
from jobs.rules.run_state import Outcome
from jobs.store.db.database import Database
from jobs.store.queue import output
from jobs.store.queue import record as results
from jobs.store.queue.output import Chunk
from jobs.store.queue.record import Start

_BATCH_SECONDS = 0.04
_TRY_AGAIN_SECONDS = 5


@dataclass
class _Batch:
    """What there is to say about the attempts of one claim."""

    starts: dict[int, Start] = field(default_factory=dict)
    output: dict[int, CappedOutput] = field(default_factory=dict)
    outcomes: list[Outcome] = field(default_factory=list)


class _Write(NamedTuple):
    """A batch that is ready to be written."""

    claim: str
    starts: list[Start]
    chunks: list[Chunk]
    outcomes: list[Outcome]

    def by_attempt(self) -> Iterable["_Write"]:
        parts: dict[int, _Write] = defaultdict(lambda: _Write(self.claim, [], [], []))
        for start in self.starts:
            parts[start.attempt_id].starts.append(start)
        for chunk in self.chunks:
            parts[chunk.attempt_id].chunks.append(chunk)
        for outcome in self.outcomes:
            parts[outcome.attempt_id].outcomes.append(outcome)
        return parts.values()


class Recorder:
    def __init__(self, database: Database, wake: Callable[[], None], *, output_cap: int) -> None:
        self._database = database
        self._wake = wake
        self._output_cap = output_cap
        self._lock = threading.Lock()
        self._gathering: defaultdict[str, _Batch] = defaultdict(_Batch)
        self._writing: list[_Write] = []
        self._refused: list[_Write] = []
        """Results that fail whichever batch they are in. They are tried apart, now and then."""
        self._next_write = self._next_try = 0.0

    def started(self, claim: str, start: Start) -> None:
        with self._lock:
            self._batch(claim).starts[start.attempt_id] = start

    def printed(self, claim: str, attempt_id: int, report: Printed) -> None:
        with self._lock:
            pending = self._batch(claim).output
            if attempt_id not in pending:
                pending[attempt_id] = CappedOutput(self._output_cap)
            pending[attempt_id].add(report.data, end_offset=report.end_offset)

    def ended(self, claim: str, outcome: Outcome) -> None:
        with self._lock:
            batch = self._batch(claim)
            batch.starts.pop(outcome.attempt_id, None)  # The outcome has the start too.
            batch.outcomes.append(outcome)

    def unrecorded(self) -> set[int]:
        """The attempts that have ended, though the database may not know it yet."""
        with self._lock:
            batches: list[_Batch | _Write] = [*self._gathering.values()]
            batches += [*self._writing, *self._refused]
            return {outcome.attempt_id for batch in batches for outcome in batch.outcomes}

    def step(self) -> float | None:
        if (early := self._next_write - time.monotonic()) > 0:
            return early
        with self._lock:
            if not self._writing:
                self._writing = [_ready(claim, batch) for claim, batch in self._gathering.items()]
                self._gathering.clear()
        if not self._writing:
            return self._try_refused()
        self._next_write = time.monotonic() + _BATCH_SECONDS
        refused = []
        if self._write(self._writing):
            for part in [part for write in self._writing for part in write.by_attempt()]:
                if error := self._write([part]):
                    ended = [outcome.run_id for outcome in part.outcomes]
                    log.error("record.failed", run=next(iter(ended), None), error=error)
                    refused += [part] if ended else []
        with self._lock:
            self._writing, self._refused = [], self._refused + refused
        self._try_refused()
        return 0

    def _write(self, writes: Iterable[_Write]) -> Exception | None:
        """Returns the error of a write that will fail again. An outage is raised."""
        try:
            with self._database.write() as tx:
                for claim, starts, chunks, outcomes in writes:
                    output.append(tx, claim, chunks, cap=self._output_cap)
                    results.record(tx, claim, starts=starts, outcomes=outcomes)
        except UnavailableError:
            raise
        except Exception as error:
            return error
        return None

    def _try_refused(self) -> float | None:
        if self._refused and time.monotonic() >= self._next_try:
            self._refused = [part for part in self._refused if self._write([part])]
            self._next_try = time.monotonic() + _TRY_AGAIN_SECONDS
        return _TRY_AGAIN_SECONDS if self._refused else None

    def _batch(self, claim: str) -> _Batch:
        if not self._gathering:
            self._wake()
        return self._gathering[claim]


def _ready(claim: str, batch: _Batch) -> _Write:
    chunks = [
        Chunk(id_, *chunk) for id_, pending in batch.output.items() for chunk in pending.take()
    ]
    return _Write(claim, list(batch.starts.values()), chunks, batch.outcomes)
