"""Writes starts, output and results in batches. While the database is away, they wait here."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from jobs.errors import UnavailableError
from jobs.log import log
from jobs.processes.protocol import Printed
from jobs.processes.supervisor.capture import CappedOutput
from jobs.rules.expectations import Expectations
from jobs.service.held_attempts import HeldAttempt, HeldAttempts
from jobs.store.queue import output
from jobs.store.queue.output import Chunk
from jobs.store.queue.record import AttemptStart, Outcome, record_results
from jobs.store.queue.reported import AttemptReport
from jobs.store.store import Store

_BATCH_SECONDS = 0.04
_TRY_AGAIN_SECONDS = 5


@dataclass(slots=True)
class _Update:
    """What the database has not been told yet about one attempt."""

    attempt: HeldAttempt
    started_at: datetime | None = None
    output: CappedOutput | None = None
    chunks: list[Chunk] = field(default_factory=list)
    """The output moves here for the first try at writing it, and stays for any further try."""
    report: AttemptReport | None = None
    outcome: Outcome | None = None

    def add_report(self, report: AttemptReport) -> None:
        earlier = self.report.state if self.report else {}
        self.report = report._replace(state={**earlier, **report.state})


class Recorder:
    def __init__(
        self, store: Store, held: HeldAttempts, wake: Callable[[], None], *, output_cap: int
    ) -> None:
        self._store, self._held, self._wake, self._output_cap = store, held, wake, output_cap
        self._lock = threading.Lock()
        self._new: dict[HeldAttempt, _Update] = {}
        self._batch: list[_Update] = []
        """It is being written, or its last try met an outage."""
        self._refused: list[_Update] = []
        """These results make any batch fail, so each is tried by itself now and then."""
        self._next_write = self._next_try = 0.0

    def started(self, attempt: HeldAttempt, at: datetime) -> None:
        with self._lock:
            self._update_of(attempt).started_at = at

    def printed(self, attempt: HeldAttempt, report: Printed) -> None:
        with self._lock:
            update = self._update_of(attempt)
            update.output = update.output or CappedOutput(self._output_cap)
            update.output.add(report.data, end_offset=report.end_offset)

    def reported(self, attempt: HeldAttempt, report: AttemptReport) -> None:
        with self._lock:
            self._update_of(attempt).add_report(report)

    def ended(self, attempt: HeldAttempt, outcome: Outcome, report: AttemptReport | None) -> None:
        with self._lock:
            self._held.end(attempt)
            update = self._update_of(attempt)
            update.outcome = outcome
            if report:
                update.add_report(report)
            # In a burst, waiting lets many results share a commit. Here it would only delay work.
            if attempt.holds_up_others and len(self._new) == 1:
                self._next_write = 0
                self._wake()

    def step(self) -> float | None:
        if (early := self._next_write - time.monotonic()) > 0:
            return early
        if not self._batch:
            with self._lock:
                self._batch, self._new = list(self._new.values()), {}
        if not self._batch:
            return self._try_refused()
        self._next_write = time.monotonic() + _BATCH_SECONDS
        if self._write(self._batch):
            self._write_one_by_one()
        self._batch = []
        self._try_refused()
        return 0

    def _update_of(self, attempt: HeldAttempt) -> _Update:
        if not self._new:
            self._wake()
        if attempt not in self._new:
            self._new[attempt] = _Update(attempt)
        return self._new[attempt]

    def _write(self, updates: Sequence[_Update]) -> Exception | None:
        """Return the error of a write that would fail again. An outage is raised instead."""
        by_node_id = defaultdict(list)
        for update in updates:
            by_node_id[update.attempt.node_id].append(update)
        try:
            with self._store.write() as tx:
                for node_id, group in by_node_id.items():
                    output.append(tx, node_id, _chunks(group), cap=self._output_cap)
                    outcomes = [update.outcome for update in group if update.outcome]
                    record_results(
                        tx,
                        node_id,
                        starts=_starts(group),
                        outcomes=outcomes,
                        reports=_reports(group),
                        expectations=_expectations(group),
                    )
        except UnavailableError:
            raise
        except Exception as error:
            return error
        self._held.remove(update.attempt for update in updates if update.outcome)
        return None

    def _write_one_by_one(self) -> None:
        while self._batch:
            update = self._batch[0]
            if error := self._write([update]):
                log.error("record.failed", run=update.attempt.claimed.run_id, error=error)
                if update.outcome:
                    self._refused.append(update)
            del self._batch[0]

    def _try_refused(self) -> float | None:
        if self._refused and time.monotonic() >= self._next_try:
            for update in list(self._refused):
                if not self._write([update]):
                    self._refused.remove(update)
            self._next_try = time.monotonic() + _TRY_AGAIN_SECONDS
        return _TRY_AGAIN_SECONDS if self._refused else None


def _starts(updates: Sequence[_Update]) -> list[AttemptStart]:
    """An outcome has the attempt's start too."""
    return [
        AttemptStart(each.attempt.claimed.attempt_id, each.attempt.claimed.run_id, each.started_at)
        for each in updates
        if each.started_at and not each.outcome
    ]


def _reports(updates: Sequence[_Update]) -> list[AttemptReport]:
    return [each.report for each in updates if each.report]


def _expectations(updates: Sequence[_Update]) -> dict[int, Expectations]:
    ended = (each.attempt for each in updates if each.outcome)
    return {each.claimed.run_id: each.job.expect for each in ended if each.job.expect}


def _chunks(updates: Sequence[_Update]) -> list[Chunk]:
    for update in updates:
        if update.output:
            attempt_id = update.attempt.claimed.attempt_id
            update.chunks += [Chunk(attempt_id, end, data) for end, data in update.output.take()]
    return [chunk for update in updates for chunk in update.chunks]
