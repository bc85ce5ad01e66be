"""What follows from the attempts that a run has had: retries, and the run's own state."""

import random
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.policies import OnShutdown
from jobs.model.run import ACTIVE, FAILURES, Status
from jobs.rules import reasons

# A run takes the first of these that any of its tasks has. A task is skipped only on a node
# where the job is still running, which says nothing against the others.
_PRECEDENCE = (
    *(Status.RUNNING, Status.QUEUED, Status.FAILED, Status.TIMED_OUT, Status.LOST),
    *(Status.STOPPED, Status.MISSED, Status.SUCCEEDED, Status.SKIPPED),
)


class AttemptState(NamedTuple):
    id: int
    run_id: int
    task: int
    number: int
    status: Status
    error: Message | None
    started_at: datetime | None
    finished_at: datetime | None


class Outcome(NamedTuple):
    """How an attempt ended."""

    attempt_id: int
    run_id: int
    status: Status
    finished_at: datetime
    error: Message | None = None
    started_at: datetime | None = None
    exit_code: int | None = None
    cpu_seconds: float | None = None
    max_rss_bytes: int | None = None


class RunState(NamedTuple):
    status: Status
    reason: Message | None
    started_at: datetime | None
    finished_at: datetime | None


def latest_per_task(attempts: Sequence[AttemptState]) -> list[AttemptState]:
    """`attempts` are oldest first, here and below."""
    return list({attempt.task: attempt for attempt in attempts}.values())


def retries(
    job: JobDefinition, attempts: Sequence[AttemptState]
) -> list[tuple[AttemptState, datetime]]:
    """The attempts that get a successor, each with the time from which that may start."""
    if job.together:
        if any(attempt.status in ACTIVE for attempt in attempts):
            return []
        groups = [list(attempts)]
    else:
        by_task: dict[int, list[AttemptState]] = {}
        for attempt in attempts:
            by_task.setdefault(attempt.task, []).append(attempt)
        groups = list(by_task.values())
    return [
        (attempt, ready_at)
        for group in groups
        if (ready_at := _retry_time(job, group))
        for attempt in latest_per_task(group)
    ]


def run_state(attempts: Sequence[AttemptState], stop_reason: Message | None) -> RunState:
    decisive = min(latest_per_task(attempts), key=_precedence)
    started_at = min((each.started_at for each in attempts if each.started_at), default=None)
    if decisive.finished_at is None:
        return RunState(decisive.status, None, started_at, None)
    finished_at = max(each.finished_at for each in attempts if each.finished_at)
    if stop_reason:
        return RunState(Status.STOPPED, stop_reason, started_at, finished_at)
    return RunState(decisive.status, decisive.error, started_at, finished_at)


def _precedence(attempt: AttemptState) -> tuple[bool, int]:
    """A status that this release does not know comes first, so it never passes for a success."""
    rank = _PRECEDENCE.index(attempt.status) if attempt.status in _PRECEDENCE else -1
    return attempt.finished_at is not None, rank


def _retry_time(job: JobDefinition, group: Sequence[AttemptState]) -> datetime | None:
    """When one task, or all the tasks that run together, may be tried again."""
    latest = latest_per_task(group)
    if not any(attempt.status in FAILURES for attempt in latest):
        return None
    ended_at = max(attempt.finished_at for attempt in latest if attempt.finished_at)
    requeued = {
        attempt.number
        for attempt in group
        if job.on_shutdown is OnShutdown.REQUEUE and attempt.error == reasons.SHUTDOWN
    }
    if latest[0].number in requeued:
        return ended_at
    spent = latest[0].number - len(requeued)
    if spent >= job.retry.attempts:
        return None
    return ended_at + job.retry.wait_after(spent, chance=random.random())
