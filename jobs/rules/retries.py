"""Decides which failed attempts get another try, and when."""

import random
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from jobs.model.definition import JobDefinition
from jobs.model.policies import OnShutdown
from jobs.model.run import ACTIVE, FAILURES
from jobs.rules import reasons
from jobs.rules.run_state import AttemptState, latest_per_task


class NextTry(NamedTuple):
    after: AttemptState
    ready_at: datetime


def next_tries(job: JobDefinition, attempts: Sequence[AttemptState]) -> list[NextTry]:
    """`attempts` are all those of one run, oldest first."""
    if job.is_external:
        return []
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
        NextTry(attempt, ready_at)
        for group in groups
        if (ready_at := _retry_time(job, group))
        for attempt in latest_per_task(group)
    ]


def _retry_time(job: JobDefinition, group: Sequence[AttemptState]) -> datetime | None:
    """A group has the attempts of one task, or of all the tasks that run together."""
    latest = latest_per_task(group)
    if not any(attempt.status in FAILURES for attempt in latest):
        return None
    ended_at = max(attempt.finished_at for attempt in latest if attempt.finished_at)
    # An attempt that a shutdown ended spends no retry, if the job asks for that.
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
