"""Claims attempts for this node's free slots, and starts them once the claim is on disk."""

import time
from functools import cache, partial

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.run import Status
from jobs.rules import reasons
from jobs.rules.placement import able_to_run
from jobs.rules.run_state import Outcome
from jobs.rules.unreadable import Unreadable
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.duties.record import Recorder
from jobs.service.executor import Executor, Work
from jobs.service.reserved_slots import Gathering
from jobs.settings import Settings
from jobs.store.catalog import nodes, secrets, versions
from jobs.store.db.database import Database
from jobs.store.db.transaction import Transaction
from jobs.store.queue import claim as claims
from jobs.store.queue.claim import Claim

_RECONCILE_SECONDS = 5
_GATHERING_POLL_SECONDS = _REJOINING_POLL_SECONDS = 0.1
# With a long queue, slots come free by the millisecond. Waiting for a few more shares one commit.
_LINGER_SECONDS = 0.025
_WORTH_A_CLAIM = 0.75


class Dispatcher:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        heartbeat: Heartbeat,
        executor: Executor,
        recorder: Recorder,
    ) -> None:
        self._database, self._heartbeat = database, heartbeat
        self._executor, self._recorder = executor, recorder
        self._slots = settings.slots
        self._poll = settings.poll_interval.total_seconds()
        self._gathering = Gathering(settings.address)
        self._queue = claims.Queue(heartbeat.node)
        self._left_jobs: set[str] = set()
        """The ids of jobs that only other nodes can run."""
        self._reconcile_at = self._linger_until = 0.0

    def step(self) -> float:
        if self._queue.node.id != self._heartbeat.node.id:
            self._queue = claims.Queue(self._heartbeat.node)
        if time.monotonic() >= self._reconcile_at:
            self.reconcile()
        self._start_gathered()
        free = self._slots - self._executor.busy - len(self._gathering.attempt_ids())
        linger = self._linger_until - time.monotonic()
        if linger > 0 and 0 < free < self._slots * _WORTH_A_CLAIM:
            return linger
        pause = self._claim(free) if free > 0 else self._poll
        return min(pause, _GATHERING_POLL_SECONDS) if self._gathering.attempt_ids() else pause

    def reconcile(self) -> None:
        """Put back whatever the database says that we have claimed, but we do not hold."""
        # In the order in which an attempt passes through them, so that none slips between.
        known = (
            self._gathering.attempt_ids()
            | self._executor.attempt_ids()
            | self._recorder.unrecorded()
        )
        with self._database.write() as tx:
            if self._heartbeat.may_claim_as(self._queue.node):
                claims.release_unconfirmed(tx, self._queue.node.id, known)
        self._left_jobs.clear()  # The nodes that they were left to may have gone.
        self._reconcile_at = time.monotonic() + _RECONCILE_SECONDS

    def give_back_seats(self) -> None:
        with self._database.write() as tx:
            self._gathering.call_off(tx)
        self._start_gathered()
        self.reconcile()

    def _claim(self, free: int) -> float:
        reconcile_at, self._reconcile_at = self._reconcile_at, 0  # In case the commit fails.
        with self._database.write() as tx:
            if not self._heartbeat.may_claim_as(self._queue.node):
                return _REJOINING_POLL_SECONDS
            taken = self._queue.claim(tx, free, except_jobs=self._left_jobs)
            claimed, unreadable = self._work(tx, taken)
            self._gathering.seat(tx, [work for work in claimed if work.job.together])
            retry_at = None if taken else claims.next_retry_time(tx)
        self._executor.start(work for work in claimed if not work.job.together)
        for claim, cause in unreadable:
            failed = Outcome(claim.attempt_id, claim.run_id, Status.FAILED, tx.now, cause)
            self._recorder.ended(self._queue.node.id, failed)
        self._reconcile_at = reconcile_at
        if len(taken) == free:
            self._linger_until = time.monotonic() + _LINGER_SECONDS
        if taken:
            return 0
        return min((retry_at - tx.now).total_seconds(), self._poll) if retry_at else self._poll

    def _work(
        self, tx: Transaction, taken: list[Claim]
    ) -> tuple[list[Work], list[tuple[Claim, Message]]]:
        """Also the claims that cannot be read, each with the cause. They fail alone."""
        readable, unreadable = [], []
        for claim, job in self._keep_unless_others_can(tx, taken):
            if isinstance(job, Unreadable):
                unreadable.append((claim, job.cause))
            elif column := claim.damaged_column:
                unreadable.append((claim, reasons.unreadable_run(column)))
            else:
                readable.append((claim, job))
        sealed = secrets.sealed(tx, {name for _, job in readable for name in job.secrets})
        holder = self._queue.node.id
        return [Work(claim, holder, job, sealed) for claim, job in readable], unreadable

    def _keep_unless_others_can(
        self, tx: Transaction, taken: list[Claim]
    ) -> list[tuple[Claim, JobDefinition | Unreadable]]:
        """Puts back what this node cannot read or run, if another node can."""
        cluster = cache(partial(nodes.current, tx))
        kept, left = [], []
        for claim in taken:
            job = versions.read_definition(claim.definition)
            is_ours = isinstance(job, JobDefinition) and self._queue.node.may_run(job.script_type)
            if not is_ours and able_to_run(
                (node for node in cluster() if node.takes(claim.labels, claim.pinned_node)), job
            ):
                left.append(claim)
            else:
                kept.append((claim, job))
        if left:
            claims.put_back(tx, self._queue.node.id, [claim.attempt_id for claim in left])
            self._left_jobs.update(claim.job_id for claim in left)
        return kept

    def _start_gathered(self) -> None:
        if self._gathering.attempt_ids():
            with self._database.read() as tx:
                complete = self._gathering.complete(tx, self._queue.node.id)
            self._executor.start(complete)
