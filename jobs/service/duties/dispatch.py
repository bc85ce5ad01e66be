"""Claims attempts for this node's free slots, and starts them once the claim is on disk."""

import time
from functools import cache, partial

from jobs.messages import Message
from jobs.model.access import EVERYTHING, full_name
from jobs.model.definition import JobDefinition
from jobs.model.teams import Team
from jobs.rules import reasons
from jobs.rules.calls import as_called
from jobs.rules.passed_values import NOTHING
from jobs.rules.placement import able_to_run
from jobs.rules.teams import as_the_team_runs_it
from jobs.rules.unreadable import Unreadable, readable_part
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.executor import Executor
from jobs.service.held_attempts import HeldAttempt, HeldAttempts
from jobs.service.lease_terms import can_survive, lease_end
from jobs.service.reserved_slots import ReservedSlots
from jobs.settings import Settings
from jobs.store.catalog import nodes, secrets, teams, versions
from jobs.store.db.transaction import Transaction
from jobs.store.queue import leases
from jobs.store.queue.claim import (
    ClaimedAttempt,
    Queue,
    next_retry_time,
    put_back_attempts,
    put_back_unknown_attempts,
)
from jobs.store.queue.passing import passed_to
from jobs.store.store import Store

_RECONCILE_SECONDS = 5
_QUICK_POLL_SECONDS = 0.1
# With a long queue, slots come free by the millisecond. Waiting for a few more shares one commit.
_WAIT_FOR_MORE_SLOTS_SECONDS = 0.025
_SHARE_WORTH_A_CLAIM = 0.75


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
        self._held, self._executor = held, executor
        self._slots, self._survival = settings.slots, settings.survival
        self._poll = settings.poll_interval.total_seconds()
        self._reserved = ReservedSlots(held, settings.address)
        self._queue = Queue(heartbeat.node)
        self._jobs_left_to_others: set[str] = set()
        self._reconcile_at = self._wait_until = 0.0

    def step(self) -> float:
        if self._queue.node.id != self._heartbeat.node.id:
            self._queue = Queue(self._heartbeat.node)
        if time.monotonic() >= self._reconcile_at:
            self.reconcile()
        self._start_reserved()
        free = self._slots - self._held.slots_in_use
        wait = self._wait_until - time.monotonic()
        if wait > 0 and 0 < free < self._slots * _SHARE_WORTH_A_CLAIM:
            return wait
        pause = self._claim(free) if free > 0 else self._poll
        return min(pause, _QUICK_POLL_SECONDS) if self._reserved else pause

    def reconcile(self) -> None:
        """Put back whatever the database says that this node has claimed, but it does not hold."""
        known = self._held.attempt_ids()
        with self._store.write() as tx:
            if self._heartbeat.may_claim_as(self._queue.node):
                put_back_unknown_attempts(tx, self._queue.node.id, known)
        self._jobs_left_to_others.clear()  # The nodes that they were left to may have gone.
        self._reconcile_at = time.monotonic() + _RECONCILE_SECONDS

    def free_reserved_slots(self) -> None:
        with self._store.write() as tx:
            self._reserved.cancel(tx)
        self._start_reserved()
        self.reconcile()

    def _claim(self, free: int) -> float:
        # A commit can go through although it seems to fail. The next step then reconciles at once.
        reconcile_at, self._reconcile_at = self._reconcile_at, 0
        ends_at = lease_end(self._survival)
        with self._store.write() as tx:
            if not self._heartbeat.may_claim_as(self._queue.node):
                return _QUICK_POLL_SECONDS
            claimed = self._queue.claim(tx, free, except_jobs=self._jobs_left_to_others)
            alone, together = self._hold(tx, claimed)
            self._grant_leases(tx, alone + together, ends_at)
            self._reserved.reserve(tx, together)
            retry_at = None if claimed else next_retry_time(tx)
        self._held.add(alone)
        self._executor.start(alone)
        self._reconcile_at = reconcile_at
        if len(claimed) == free:
            self._wait_until = time.monotonic() + _WAIT_FOR_MORE_SLOTS_SECONDS
        if claimed:
            return 0
        return min((retry_at - tx.now).total_seconds(), self._poll) if retry_at else self._poll

    def _hold(
        self, tx: Transaction, claimed: list[ClaimedAttempt]
    ) -> tuple[list[HeldAttempt], list[HeldAttempt]]:
        """Return the attempts that start alone, and those that start together with other tasks."""
        kept = self._keep_unless_others_can(tx, claimed)
        readable = [job for _, job in kept if isinstance(job, JobDefinition)]
        sealed = secrets.sealed(
            tx, {full_name(job.team, name) for job in readable for name in job.secrets}
        )
        known = teams.by_name(tx, EVERYTHING, {job.team for job in readable if job.team})
        alone: list[HeldAttempt] = []
        together: list[HeldAttempt] = []
        given = passed_to(tx, [each for each, _ in kept])
        for (each, job), passed in zip(kept, given, strict=True):
            refusal = None
            if isinstance(job, Unreadable):
                refusal = job.cause
                job = readable_part("", name=each.job_id, otherwise={})
            elif column := each.damaged_column:
                refusal = reasons.unreadable_run(column)
            elif passed is None:
                refusal = reasons.unreadable_run("run_steps")
            elif call := (each.inputs or {}).get("call"):
                called = as_called(job, call)
                job, refusal = (job, called) if isinstance(called, Message) else (called, None)
            attempt = HeldAttempt(
                each, self._queue.node.id, job, sealed, refusal, passed or NOTHING
            )
            if job.team and not refusal:
                self._keep_to_team(attempt, known.get(job.team))
            (together if job.together and not attempt.refusal else alone).append(attempt)
        return alone, together

    def _keep_to_team(self, attempt: HeldAttempt, team: Team | None) -> None:
        job = as_the_team_runs_it(attempt.job, team, self._queue.node.known_as)
        if isinstance(job, Message):
            attempt.refusal = job
        else:
            attempt.job, attempt.is_trusted = job, bool(team and team.trusted)

    def _grant_leases(self, tx: Transaction, held: list[HeldAttempt], ends_at: float) -> None:
        surviving = [each for each in held if each.job.survive_restart and can_survive()]
        leases.grant(tx, [each.claimed.attempt_id for each in surviving], self._survival)
        for attempt in surviving:
            attempt.lease_end = ends_at

    def _keep_unless_others_can(
        self, tx: Transaction, claimed: list[ClaimedAttempt]
    ) -> list[tuple[ClaimedAttempt, JobDefinition | Unreadable]]:
        """Put back what this node cannot read or run, if another node can."""
        cluster = cache(partial(nodes.current, tx))
        read_script = cache(versions.read_script)
        kept, left = [], []
        for each in claimed:
            job = read_script(each.definition, each.step)
            is_ours = isinstance(job, JobDefinition) and self._queue.node.may_run(job.script_type)
            if not is_ours and able_to_run(
                (node for node in cluster() if node.takes(each.labels, each.pinned_node)), job
            ):
                left.append(each)
            else:
                kept.append((each, job))
        if left:
            put_back_attempts(tx, self._queue.node.id, [each.attempt_id for each in left])
            self._jobs_left_to_others.update(each.job_id for each in left)
        return kept

    def _start_reserved(self) -> None:
        if self._reserved:
            with self._store.read() as tx:
                ready = self._reserved.take_ready(tx, self._queue.node.id)
            self._executor.start(ready)
