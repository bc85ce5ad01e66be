"""Claims attempts, and reads all that they need to start, in the caller's transaction."""

from functools import cache, lru_cache, partial
from typing import NamedTuple

from jobs.messages import Message
from jobs.model.access import EVERYTHING, full_name
from jobs.model.definition import JobDefinition
from jobs.model.node import Node
from jobs.model.teams import Team
from jobs.rules import reasons
from jobs.rules.calls import as_called
from jobs.rules.passed_values import NOTHING
from jobs.rules.placement import able_to_run
from jobs.rules.teams import as_the_team_runs_it
from jobs.rules.unreadable import Unreadable, readable_part
from jobs.service.held_attempts import HeldAttempt
from jobs.store.catalog import nodes, secrets, teams, versions
from jobs.store.db.transaction import Transaction
from jobs.store.queue.claim import ClaimedAttempt, Queue, put_back_attempts, scripts_due_now
from jobs.store.queue.passing import passed_to

_MOST_SCRIPTS_KEPT = 2000

_Read = tuple[ClaimedAttempt, JobDefinition | Unreadable]


class Room(NamedTuple):
    free_slots: int
    ahead: int
    only_warm_ahead: bool = False


class Claim(NamedTuple):
    attempts: list[HeldAttempt]
    size: int
    """This counts those that were put back at once too."""
    went_too_far: bool
    """Some of those beyond the free slots could not wait for one."""


class Claimer:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.jobs_left_to_others: set[str] = set()
        self._queue = Queue(node)
        self._read_script = lru_cache(_MOST_SCRIPTS_KEPT)(versions.read_script)
        """It goes by the stored text, so no change of a job can make it wrong."""

    def read_ahead(self, tx: Transaction) -> None:
        """Use the wait for a due time to parse the jobs that the next claims will take."""
        for definition, step in scripts_due_now(tx, limit=_MOST_SCRIPTS_KEPT):
            self._read_script(definition, step)

    def claim(self, tx: Transaction, room: Room) -> Claim:
        claimed = self._queue.claim(
            tx, room.free_slots, ahead=room.ahead, except_jobs=self.jobs_left_to_others
        )
        if not claimed:
            self._read_script.cache_clear()  # An idle node should not keep their memory.
        ahead = {each.attempt_id for each in claimed[room.free_slots :]}
        cluster = cache(partial(nodes.current, tx))
        kept, left, went_too_far = [], [], False
        for each in claimed:
            job = self._read_script(each.definition, each.step)
            is_ours = isinstance(job, JobDefinition) and self.node.may_run(job.script_type)
            if not is_ours and able_to_run(
                (node for node in cluster() if node.takes(each.labels, each.pinned_node)), job
            ):
                left.append(each.attempt_id)
                self.jobs_left_to_others.add(each.job_id)
            elif each.attempt_id in ahead and not _can_wait_for_a_slot(job, room):
                left.append(each.attempt_id)
                went_too_far = True
            else:
                kept.append((each, job))
        if left:
            put_back_attempts(tx, self.node.id, left)
        held = self._hold(tx, kept) if kept else []
        for attempt in held:
            attempt.is_ahead = attempt.claimed.attempt_id in ahead
        return Claim(held, len(claimed), went_too_far)

    def _hold(self, tx: Transaction, kept: list[_Read]) -> list[HeldAttempt]:
        readable = [job for _, job in kept if isinstance(job, JobDefinition)]
        sealed = secrets.sealed(
            tx, {full_name(job.team, name) for job in readable for name in job.secrets}
        )
        known = teams.by_name(tx, EVERYTHING, {job.team for job in readable if job.team})
        held = []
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
            attempt = HeldAttempt(each, self.node.id, job, sealed, refusal, passed or NOTHING)
            if job.team and not refusal:
                self._keep_to_team(attempt, known.get(job.team))
            held.append(attempt)
        return held

    def _keep_to_team(self, attempt: HeldAttempt, team: Team | None) -> None:
        job = as_the_team_runs_it(attempt.job, team, self.node.known_as)
        if isinstance(job, Message):
            attempt.refusal = job
        else:
            attempt.job, attempt.is_trusted = job, bool(team and team.trusted)


def _can_wait_for_a_slot(job: JobDefinition | Unreadable, room: Room) -> bool:
    """Only the supervisor has a backlog, and only for attempts that start alone."""
    if isinstance(job, Unreadable) or job.together or job.survive_restart:
        return False
    return job.reuse_process or not room.only_warm_ahead
