"""Derives a run's state from its attempts. Nothing else decides it, once the run has any."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from jobs.messages import Message
from jobs.model.run import Status
from jobs.rules.reasons import RUN_TIMED_OUT_CODE

# A run takes the first of these that any of its tasks has. A task is skipped only on a node
# where the job is still running, which says nothing against the other tasks.
_PRECEDENCE = (
    *(Status.RUNNING, Status.QUEUED, Status.FAILED, Status.TIMED_OUT, Status.LOST),
    *(Status.STOPPED, Status.MISSED, Status.SUCCEEDED, Status.SKIPPED),
)
_RANKS = {status: rank for rank, status in enumerate(_PRECEDENCE)}


class AttemptState(NamedTuple):
    id: int
    run_id: int
    task: int
    task_count: int
    number: int
    status: Status
    error: Message | None
    started_at: datetime | None
    finished_at: datetime | None


class RunState(NamedTuple):
    id: int
    status: Status
    reason: Message | None
    started_at: datetime | None
    finished_at: datetime | None


def run_state(attempts: Sequence[AttemptState], stop_reason: Message | None) -> RunState:
    """`attempts` are all those of one run, oldest first."""
    decisive = attempts[0]
    started_at, finished_at = decisive.started_at, decisive.finished_at
    if len(attempts) > 1:
        decisive = min(latest_per_task(attempts), key=_precedence)
        started_at = min((each.started_at for each in attempts if each.started_at), default=None)
        finished_at = max((each.finished_at for each in attempts if each.finished_at), default=None)
    if decisive.finished_at is None:
        return RunState(decisive.run_id, decisive.status, None, started_at, None)
    if stop_reason:
        status = stopped_status(stop_reason)
        return RunState(decisive.run_id, status, stop_reason, started_at, finished_at)
    return RunState(decisive.run_id, decisive.status, decisive.error, started_at, finished_at)


def stopped_status(stop_reason: Message) -> Status:
    return Status.TIMED_OUT if stop_reason.code == RUN_TIMED_OUT_CODE else Status.STOPPED


def latest_per_task(attempts: Sequence[AttemptState]) -> list[AttemptState]:
    return list({attempt.task: attempt for attempt in attempts}.values())


def _precedence(attempt: AttemptState) -> tuple[bool, int]:
    # A status that this release does not know comes first, so it never passes for a success.
    return attempt.finished_at is not None, _RANKS.get(attempt.status, -1)
