"""Claims attempts for this node's slots, and starts them once the claim is on disk."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from jobs.rules.events import Signal
from jobs.service.claimer import Claimer, Room
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.executor import Executor
from jobs.service.held_attempts import HeldAttempt, HeldAttempts
from jobs.service.lease_terms import can_survive, lease_end
from jobs.service.pace import MOST_AHEAD
from jobs.service.reserved_slots import ReservedSlots
from jobs.settings import Settings
from jobs.store.db.transaction import Transaction
from jobs.store.queue import leases
from jobs.store.queue.claim import next_retry_time, put_back_unknown_attempts
from jobs.store.store import Store

_RECONCILE_SECONDS = 5
_QUICK_POLL_SECONDS = 0.1


class _Batch(NamedTuple):
    attempts: list[HeldAttempt]
    lease_end: float


class Dispatcher:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        heartbeat: Heartbeat,
        held: HeldAttempts,
        executor: Executor,
    ) -> None:
        self._store, self._heartbeat = store, heartbeat
        self._held, self._executor, self._pace = held, executor, executor.pace
        self._slots, self._survival = settings.slots, settings.survival
        self._poll = settings.poll_interval.total_seconds()
        self._reserved = ReservedSlots(held, settings.address)
        self._claimer = Claimer(heartbeat.node)
        self._turn = threading.RLock()
        """The planner claims too. `reconcile` must never see a claim that is not held yet."""
        self._reconcile_at = 0.0

    @property
    def is_idle(self) -> bool:
        return not self._held.attempt_ids()

    def step(self) -> float:
        with self._turn:
            if self._held.has_let_go or time.monotonic() >= self._reconcile_at:
                self.reconcile()
            self._start_reserved()
            pause = self._claim() if self._room() else self._poll
            return min(pause, _QUICK_POLL_SECONDS) if self._reserved else pause

    @contextmanager
    def write_and_claim(
        self, wait_until_due: Callable[[], None] | None = None
    ) -> Iterator[Transaction]:
        """Give a write that may queue attempts, and claim them in the same commit.

        A write that is ahead of its time waits when only the commit and the start are left to do.
        """
        with self._turn, self._starting() as batch, self._store.write() as tx:
            yield tx
            if Signal.QUEUE in tx.signals and (room := self._room(is_early=bool(wait_until_due))):
                size = self._claim_in(tx, room, batch) or 0
                if wait_until_due and size > room.free_slots:
                    self._claimer.read_ahead(tx)
            if wait_until_due:
                self._executor.prepare(batch.attempts)
                wait_until_due()

    def reconcile(self) -> None:
        """Put back whatever the database says that this node has claimed, but it does not hold."""
        with self._turn:
            self._reconcile_at, self._held.has_let_go = 0, False
            known, claimer = self._held.attempt_ids(), self._current_claimer()
            with self._store.write() as tx:
                if self._heartbeat.may_claim_as(claimer.node):
                    put_back_unknown_attempts(tx, claimer.node.id, known)
            claimer.jobs_left_to_others.clear()  # The nodes that they were left to may have gone.
            self._reconcile_at = time.monotonic() + _RECONCILE_SECONDS

    def free_reserved_slots(self) -> None:
        with self._turn:
            with self._store.write() as tx:
                self._reserved.cancel(tx)
            self._start_reserved()
            self.reconcile()

    def _current_claimer(self) -> Claimer:
        if self._claimer.node.id != self._heartbeat.node.id:
            self._claimer = Claimer(self._heartbeat.node)
        return self._claimer

    def _room(self, *, is_early: bool = False) -> Room | None:
        """Return None while a claim would be too small to be worth its commit."""
        free = self._slots - self._held.slots_in_use
        if is_early and free > 0:
            # No pace is known before a burst, but warm calls tend to be quick.
            return Room(free, MOST_AHEAD, only_warm_ahead=True)
        ahead = self._pace.ahead()
        if free + ahead <= ahead // 2:
            return None
        return Room(max(free, 0), ahead + min(free, 0))

    def _claim(self) -> float:
        began = time.monotonic()
        with self._starting() as batch, self._store.write() as tx:
            # More slots may have come free during the wait for the database.
            room = self._room()
            size = self._claim_in(tx, room, batch) if room else None
            retry_at = next_retry_time(tx) if size == 0 else None
        if size is None:
            return _QUICK_POLL_SECONDS
        if size:
            self._pace.note_claim(time.monotonic() - began)
            return 0
        return min((retry_at - tx.now).total_seconds(), self._poll) if retry_at else self._poll

    @contextmanager
    def _starting(self) -> Iterator[_Batch]:
        """Start what the block has added to the batch, once the block has committed its claim."""
        # A commit can go through although it seems to fail. The next step then reconciles at once.
        reconcile_at, self._reconcile_at = self._reconcile_at, 0
        batch = _Batch([], lease_end(self._survival))
        yield batch
        self._held.add(batch.attempts)
        self._executor.start(batch.attempts)
        self._reconcile_at = reconcile_at

    def _claim_in(self, tx: Transaction, room: Room, batch: _Batch) -> int | None:
        """Return the size of the claim, or None if the node may not claim just now."""
        claimer = self._current_claimer()
        if not self._heartbeat.may_claim_as(claimer.node):
            return None
        claim = claimer.claim(tx, room)
        if claim.went_too_far and not room.only_warm_ahead:
            self._pace.pause()
        self._grant_leases(tx, claim.attempts, batch.lease_end)
        together: list[HeldAttempt] = []
        for attempt in claim.attempts:
            is_alone = attempt.refusal or not attempt.job.together
            (batch.attempts if is_alone else together).append(attempt)
        self._reserved.reserve(tx, together)
        return claim.size

    def _grant_leases(self, tx: Transaction, held: list[HeldAttempt], ends_at: float) -> None:
        surviving = [each for each in held if each.job.survive_restart and can_survive()]
        leases.grant(tx, [each.claimed.attempt_id for each in surviving], self._survival)
        for attempt in surviving:
            attempt.lease_end = ends_at

    def _start_reserved(self) -> None:
        if self._reserved:
            with self._store.read() as tx:
                ready = self._reserved.take_ready(tx, self._claimer.node.id)
            self._executor.start(ready)
