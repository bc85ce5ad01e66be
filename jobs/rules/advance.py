"""Decides which steps of a workflow go on, now that others have ended."""

from collections.abc import Sequence
from datetime import datetime

from jobs.messages import Message
from jobs.model import limits
from jobs.model.run import StepStatus
from jobs.model.step import When
from jobs.rules import step_reasons
from jobs.rules.step_state import Steps, StepState, has_failed, skip_reason
from jobs.rules.workflow import StepRules


def advance(
    rules: Sequence[StepRules], known: Steps, *, stop_reason: Message | None, now: datetime
) -> dict[str, StepState]:
    """Return every step's state. Each step that has become `queued` is owed its first attempts.

    `rules` has each step after those that it needs, so one pass goes as far as the run can.
    """
    steps = {each.name: known.get(each.name, StepState()) for each in rules}
    halt = stop_reason or skip_reason(steps)
    first_failure: dict[str, str | None] = {}
    for each in rules:
        step = steps[each.name]
        failed = next(filter(None, (first_failure[need] for need in each.needs)), None)
        if step.status is StepStatus.WAITING and halt:
            step = _ended(step, StepStatus.SKIPPED, halt, now)
        elif step.status is StepStatus.AWAITING_APPROVAL and halt:
            step = _ended(step, StepStatus.STOPPED, halt, now)
        elif step.status is StepStatus.AWAITING_APPROVAL and step.decided_by:
            step = _begun(each, step, steps, now)
        elif step.status is StepStatus.WAITING and all(steps[n].finished_at for n in each.needs):
            step = _passed_over(each, failed, now) or _begun(each, step, steps, now)
        steps[each.name] = step
        first_failure[each.name] = failed or (each.name if has_failed(step) else None)
    return steps


def steps_to_keep(
    rules: Sequence[StepRules], past: Steps, past_run_id: int
) -> dict[str, StepState]:
    """Return the successes of a past run that a rerun from the failure need not repeat.

    A step after one that runs again is repeated too, as a clean-up must be.
    """
    kept, settled = {}, set[str]()
    for each in rules:
        step = past.get(each.name, StepState())
        if not settled.issuperset(each.needs):
            continue
        if each.when is When.FAILURE:  # Nothing before it can fail now.
            settled.add(each.name)
        elif step.status is StepStatus.SUCCEEDED and _values_can_be_read(step):
            settled.add(each.name)
            origin = step.kept_from or past_run_id
            kept[each.name] = step._replace(kept_from=origin, first_task=0, task_count=0)
    return kept


def _values_can_be_read(step: StepState) -> bool:
    return step.reported_values is None or isinstance(step.reported_values, dict)


def _passed_over(rules: StepRules, failed: str | None, now: datetime) -> StepState | None:
    if failed and rules.when is When.SUCCESS:
        return _ended(StepState(), StepStatus.SKIPPED, step_reasons.earlier_failed(failed), now)
    if not failed and rules.when is When.FAILURE:
        return _ended(StepState(), StepStatus.SKIPPED, step_reasons.NOTHING_FAILED, now)
    return None


def _begun(rules: StepRules, step: StepState, steps: Steps, now: datetime) -> StepState:
    step, count = step._replace(ready_at=step.ready_at or now), rules.tasks
    if rules.for_each:
        items = _items(*rules.for_each, steps)
        if isinstance(items, Message):
            return _ended(step, StepStatus.FAILED, items, now)
        if not (count := len(items)):
            return _ended(step, StepStatus.SUCCEEDED, step_reasons.EMPTY_LIST, now)
    if rules.approval and not step.decided_by:
        return step._replace(status=StepStatus.AWAITING_APPROVAL)
    if not count:
        return _ended(step, StepStatus.SUCCEEDED, None, now)
    first_task = sum(each.task_count for each in steps.values())
    return step._replace(status=StepStatus.QUEUED, first_task=first_task, task_count=count)


def _items(step: str, name: str, steps: Steps) -> list[object] | Message:
    values = steps.get(step, StepState()).reported_values or {}
    if name not in values:
        # A step that had no items had no task that could report, so its lists are all empty.
        is_empty = step in steps and steps[step].reason == step_reasons.EMPTY_LIST
        return [] if is_empty else step_reasons.list_missing(step, name)
    if not isinstance(items := values[name], list):
        return step_reasons.not_a_list(step, name)
    if len(items) > limits.TASKS:
        return step_reasons.list_too_long(step, name, len(items))
    return items


def _ended(step: StepState, status: StepStatus, reason: Message | None, now: datetime) -> StepState:
    return step._replace(status=status, reason=reason, finished_at=now)
