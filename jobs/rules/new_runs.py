"""Turns a request for some due times into the runs and first attempts that record them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from jobs.messages import Message
from jobs.model.policies import Overlap
from jobs.model.run import Status, Trigger
from jobs.rules import overlap
from jobs.rules.job_rules import JobRules
from jobs.rules.overlap import Activity, TaskNodes
from jobs.rules.run_inputs import RunInputs
from jobs.rules.step_state import Steps
from jobs.rules.stored_job import StoredJob
from jobs.rules.stretch import NotRun, Stretch


class JobRef(NamedTuple):
    """What a run copies from its job."""

    id: str
    name: str
    version: int
    sort_order: int

    @classmethod
    def of(cls, job: StoredJob) -> Self:
        return cls(job.id, job.name, job.version, job.definition.sort_order)


class Origin(NamedTuple):
    """Why a run exists."""

    trigger: Trigger = Trigger.SCHEDULE
    started_by: str | None = None
    parent_id: int | None = None
    params: Mapping[str, str] | None = None
    idempotency_key: str | None = None
    inputs: RunInputs | None = None
    kept_steps: Steps | None = None
    """What a rerun from the failure takes over."""
    call_key: str | None = None


@dataclass(frozen=True)
class RunRequest:
    """Asks for a record of some due times. Jobs that have equal rules can share one request."""

    jobs: Sequence[JobRef]
    rules: JobRules
    times: Sequence[datetime]
    """These should run. They are oldest first."""
    origin: Origin = Origin()  # noqa: RUF009
    not_run: Sequence[NotRun] = ()
    """These have been missed or skipped already, and need only their records."""
    catching_up_all: bool = False
    node: str | None = None
    """If it is given, only this node may run them."""
    moved_from: Mapping[datetime, Sequence[datetime]] | None = None
    """For some of the times, those that `on_blackout` has moved there."""

    @property
    def overlap(self) -> Overlap:
        return overlap.rule_in_force(
            self.rules.overlap, self.origin.trigger, catching_up_all=self.catching_up_all
        )


class NewAttempt(NamedTuple):
    task: int
    task_count: int
    pinned_node: str | None
    waits_for_earlier_runs: bool
    skip_reason: Message | None


class NewRun(NamedTuple):
    due_at: datetime
    attempts: Sequence[NewAttempt] = ()
    runs_to_stop: Sequence[int] = ()
    """It replaces these."""
    not_run: NotRun | None = None
    """If this is set, the run has ended already and has no attempts."""


def new_runs(request: RunRequest, nodes: TaskNodes, activity: Activity) -> list[NewRun]:
    """Return what covers each due time of the request for one job, oldest first."""
    decision = overlap.decide(request.overlap, request.times, nodes, activity)
    not_run = list(request.not_run)
    if decision.to_skip:
        not_run.append(NotRun(Stretch.of(decision.to_skip), Status.SKIPPED, decision.skip_reason))
    attempts = [
        NewAttempt(
            task=task,
            task_count=len(nodes),
            pinned_node=node,
            waits_for_earlier_runs=decision.waits_for_earlier_runs,
            skip_reason=decision.skipped_nodes.get(node) if node else None,
        )
        for task, node in enumerate(nodes)
    ]
    runs = [NewRun(due_at, attempts, decision.runs_to_stop) for due_at in decision.to_run]
    runs += [NewRun(each.times.first, not_run=each) for each in not_run]
    return sorted(runs, key=lambda run: run.due_at)
