"""The runs and first attempts that a request for some due times comes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from jobs.messages import Message
from jobs.model.policies import Overlap
from jobs.model.run import Status, Trigger
from jobs.rules.catch_up import Stretch
from jobs.rules.job_rules import Rules
from jobs.rules.overlap import Activity, admit


class NotRun(NamedTuple):
    times: Stretch
    status: Status
    reason: Message | None


class Origin(NamedTuple):
    """Why a run exists."""

    trigger: Trigger = Trigger.SCHEDULE
    started_by: str | None = None
    parent_id: int | None = None
    params: Mapping[str, str] | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True)
class Request:
    """Due times that should run, oldest first. Jobs with equal rules can share one."""

    rules: Rules
    times: Sequence[datetime]
    origin: Origin = Origin()  # noqa: RUF009
    backlog: bool = False
    """All of them run, one at a time, whatever the rule for overlap."""
    passed_over: Sequence[NotRun] = ()
    """Other due times, which only need their records."""
    node: str | None = None
    """The one node that may run them."""

    @property
    def overlap(self) -> Overlap:
        return Overlap.QUEUE if self.backlog else self.rules.overlap


class NewRun(NamedTuple):
    due_at: datetime
    status: Status = Status.QUEUED
    due_until: datetime | None = None
    due_count: int | None = None
    reason: Message | None = None
    finished_at: datetime | None = None


class NewAttempt(NamedTuple):
    task: int
    task_count: int
    pinned_node: str | None
    pool: str | None
    labels: tuple[str, ...] | None
    in_turn: bool | None
    held: bool | None
    status: Status = Status.QUEUED
    error: Message | None = None
    finished_at: datetime | None = None


class Draft(NamedTuple):
    run: NewRun
    origin: Origin
    attempts: Sequence[NewAttempt] = ()


def draft_runs(
    request: Request, places: Sequence[str | None], activity: Activity, *, now: datetime
) -> list[Draft]:
    """A record for each due time, oldest first. `places` has the node of each task, if any."""
    admitted, skipped, reason = admit(request.overlap, request.times, activity)
    not_run = list(request.passed_over)
    if skipped:
        not_run.append(NotRun(Stretch.of(skipped), Status.SKIPPED, reason))
    attempts = [_first_attempt(request, places, task, activity, now) for task in range(len(places))]
    drafts = [Draft(NewRun(due_at), request.origin, attempts) for due_at in admitted]
    drafts += [
        Draft(NewRun(times.first, status, times.last, times.size, why, now), request.origin)
        for times, status, why in not_run
    ]
    return sorted(drafts, key=lambda draft: draft.run.due_at)


def _first_attempt(
    request: Request, places: Sequence[str | None], task: int, activity: Activity, now: datetime
) -> NewAttempt:
    rules, node = request.rules, places[task]
    attempt = NewAttempt(
        task,
        len(places),
        node,
        rules.pool,
        rules.labels or None,
        in_turn=request.overlap in (Overlap.QUEUE, Overlap.REPLACE) or None,
        held=rules.together or None,
    )
    if node and (error := activity.busy_nodes.get(node)):
        return attempt._replace(status=Status.SKIPPED, error=error, finished_at=now)
    return attempt
