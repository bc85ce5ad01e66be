"""The state of a step, which follows from its attempts, and that of a run, from its steps."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from jobs.messages import Message
from jobs.model import limits
from jobs.model.job import UNREADABLE_JOB_CODE
from jobs.model.run import Status, StepStatus
from jobs.model.tolerance import member_of
from jobs.rules import step_reasons
from jobs.rules.run_state import AttemptState, RunState, run_state, stopped_status
from jobs.rules.workflow import StepRules


class StepState(NamedTuple):
    status: StepStatus = StepStatus.WAITING
    reason: Message | None = None
    reported_values: Mapping[str, Any] | None = None
    first_task: int = 0
    task_count: int = 0
    """Its tasks are numbered from `first_task`, since a run's tasks must all differ."""
    ready_at: datetime | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    decided_by: str | None = None
    """Who approved it or rejected it."""
    decided_at: datetime | None = None
    kept_from: int | None = None

    @property
    def has_active_tasks(self) -> bool:
        return self.task_count > 0 and self.finished_at is None

    @property
    def was_rejected(self) -> bool:
        return self.reason is not None and self.reason.code in step_reasons.REJECTED_CODES


Steps = Mapping[str, StepState]
"""A run's steps by name. One that still waits may be missing."""


def after_attempts(step: StepState, attempts: Sequence[AttemptState]) -> StepState:
    """`attempts` are all those of the step, oldest first, with the retries that it is owed."""
    state = run_state(attempts, None)
    return step._replace(
        status=member_of(StepStatus, str(state.status)),
        reason=state.reason,
        started_at=state.started_at,
        finished_at=state.finished_at,
    )


def with_values(
    step: StepState, rules: StepRules, of_tasks: Sequence[Mapping[str, Any]]
) -> StepState:
    """Give a step that has ended the values of its tasks, which are in the order of the tasks."""
    if not rules.for_each and rules.tasks == 1:
        return step._replace(reported_values=of_tasks[0] or None)
    names = dict.fromkeys(name for values in of_tasks for name in values)
    lists, size = {}, 0
    for name in names:
        lists[name] = [values.get(name) for values in of_tasks]
        size += len(json.dumps(lists[name], ensure_ascii=False).encode())
        if size > limits.STEP_VALUES_BYTES:
            if step.status is not StepStatus.SUCCEEDED:
                return step
            return step._replace(status=StepStatus.FAILED, reason=step_reasons.VALUES_TOO_LARGE)
    return step._replace(reported_values=lists or None)


def state_of_run(
    run_id: int, rules: Sequence[StepRules], steps: Steps, stop_reason: Message | None
) -> RunState:
    """`steps` has every step, and has been advanced."""
    own = {each.name: steps[each.name] for each in rules if not steps[each.name].kept_from}
    # To ask for an approval is a start too, from which `run_timeout` counts.
    asked = [own[each.name].ready_at for each in rules if each.approval and each.name in own]
    starts = [*asked, *(step.started_at for step in own.values())]
    started_at = min(filter(None, starts), default=None)
    ends = [step.finished_at for step in own.values() if step.finished_at]
    if len(ends) < len(own):
        is_running = any(step.status is StepStatus.RUNNING for step in own.values())
        status = Status.RUNNING if is_running else Status.QUEUED
        return RunState(run_id, status, None, started_at, None)
    return RunState(run_id, *_result(own, stop_reason), started_at, max(ends))


def skip_reason(steps: Steps) -> Message | None:
    """Say why the whole run is skipped, if its first attempts were: a pause does that."""
    skipped = (each for each in steps.values() if each.status is StepStatus.SKIPPED)
    return next((each.reason for each in skipped if each.task_count), None)


def _result(steps: Steps, stop_reason: Message | None) -> tuple[Status, Message | None]:
    if stop_reason:
        return stopped_status(stop_reason), stop_reason
    if reason := skip_reason(steps):
        return Status.SKIPPED, reason
    if failed := [(step.finished_at, name) for name, step in steps.items() if has_failed(step)]:
        name = min(failed)[1]
        cause = steps[name].reason
        if cause and cause.code == UNREADABLE_JOB_CODE:  # The job is at fault, not one step.
            return Status.FAILED, cause
        return Status.FAILED, step_reasons.step_failed(name, cause)
    return Status.SUCCEEDED, None


def has_failed(step: StepState) -> bool:
    """A status that this release does not know never passes for a success."""
    harmless = (StepStatus.SUCCEEDED, StepStatus.SKIPPED)
    return step.finished_at is not None and step.status not in harmless
