"""Takes locked runs of workflows as far as they can go: it ends steps, and queues the next."""

from collections.abc import Callable, Iterator, Sequence

from jobs.model.definition import JobDefinition
from jobs.model.job import UNREADABLE_JOB_CODE
from jobs.model.run import FAILURES, Status, StepStatus
from jobs.rules import reasons
from jobs.rules.advance import advance
from jobs.rules.events import ApprovalWanted
from jobs.rules.passed_values import item_of
from jobs.rules.retries import next_tries
from jobs.rules.run_state import AttemptState, RunState, latest_per_task, run_state
from jobs.rules.step_reasons import item_failed
from jobs.rules.step_state import Steps, StepState, after_attempts, state_of_run, with_values
from jobs.rules.unreadable import Unreadable
from jobs.rules.workflow import StepRules, Workflow, read_workflow
from jobs.store.db.transaction import Transaction
from jobs.store.queue import attempt_rows, steps
from jobs.store.queue.attempt_rows import FirstAttempt
from jobs.store.queue.locking import LockedRun
from jobs.store.queue.reported import values_of_tasks

DefinitionOf = Callable[[str, int], JobDefinition | Unreadable]


def advance_workflows(
    tx: Transaction,
    runs: Sequence[LockedRun],
    just_changed: Sequence[AttemptState],
    definition_of: DefinitionOf,
) -> dict[int, RunState]:
    stored = steps.of_runs(tx, [run.id for run in runs])
    states, changed, first_attempts = {}, dict[int, Steps](), list[FirstAttempt]()
    for run in runs:
        workflow = read_workflow(run.workflow or "")
        if workflow is None:
            states[run.id] = _state_without_steps(tx, run)
            continue
        before = stored[run.id]
        known = before | {
            each.name: _still_under_way(tx, run, before[each.name], just_changed)
            or _after_attempts(tx, run, each, before, definition_of)
            for each in workflow.steps
            if each.name in before and before[each.name].has_active_tasks
        }
        after = advance(workflow.steps, known, stop_reason=run.stop_reason, now=tx.now)
        for each in workflow.steps:
            old, new = known.get(each.name, StepState()), after[each.name]
            if new.task_count > old.task_count:
                first_attempts += _first_attempts(tx, run, workflow, each, new)
            elif new.status is StepStatus.AWAITING_APPROVAL and old.status is not new.status:
                tx.events.append(ApprovalWanted(run.id, run.job_id, run.job_name, each.name))
        changed[run.id] = {
            name: step for name, step in after.items() if step != before.get(name, StepState())
        }
        states[run.id] = state_of_run(run.id, workflow.steps, after, run.stop_reason)
    steps.save(tx, changed)
    attempt_rows.add_first(tx, first_attempts)
    return states


def _still_under_way(
    tx: Transaction, run: LockedRun, step: StepState, just_changed: Sequence[AttemptState]
) -> StepState | None:
    """This saves reading all the attempts of a wide step each time that a few of them end."""
    tasks = range(step.first_task, step.first_task + step.task_count)
    own = [each for each in just_changed if each.run_id == run.id and each.task in tasks]
    if len(tasks) == 1 or any(each.status in FAILURES for each in own):
        return None
    active = attempt_rows.active_statuses(tx, run.id, step.first_task, step.task_count)
    if not active:
        return None
    starts = filter(None, [step.started_at, *(each.started_at for each in own)])
    status = StepStatus.RUNNING if Status.RUNNING in active else StepStatus.QUEUED
    return step._replace(status=status, started_at=min(starts, default=None))


def _after_attempts(
    tx: Transaction, run: LockedRun, rules: StepRules, known: Steps, definition_of: DefinitionOf
) -> StepState:
    step = known[rules.name]
    tasks = run.id, step.first_task, step.task_count
    tried = attempt_rows.of_tasks(tx, *tasks)
    if not tried:
        lost = reasons.unreadable_run("run_steps")
        return step._replace(status=StepStatus.FAILED, reason=lost, finished_at=tx.now)
    if not run.stop_reason and any(last.status in FAILURES for last in latest_per_task(tried)):
        job = definition_of(run.job_id, run.job_version)
        # A job that cannot be read gets no retry.
        as_step = job.for_step(rules.name) if isinstance(job, JobDefinition) else None
        if as_step and (retries := next_tries(as_step, tried)):
            attempt_rows.add_retries(tx, run.job_name, retries)
            tried = attempt_rows.of_tasks(tx, *tasks)
    step = after_attempts(step, tried)
    if step.finished_at is None:
        return step
    latest = latest_per_task(tried)
    step = _naming_the_item(step, rules, known, latest)
    return with_values(step, rules, values_of_tasks(tx, latest))


def _naming_the_item(
    step: StepState, rules: StepRules, known: Steps, latest: Sequence[AttemptState]
) -> StepState:
    failed = (each for each in latest if each.status in FAILURES and each.error == step.reason)
    if step.reason and step.reason.code != UNREADABLE_JOB_CODE and (first := next(failed, None)):
        item = item_of(rules, known, first.task - step.first_task)
        return step._replace(reason=item_failed(item, step.reason)) if item else step
    return step


def _first_attempts(
    tx: Transaction, run: LockedRun, workflow: Workflow, rules: StepRules, step: StepState
) -> Iterator[FirstAttempt]:
    for index in range(step.task_count):
        yield FirstAttempt(
            run_id=run.id,
            job_id=run.job_id,
            sort_order=workflow.sort_order,
            due_at=run.due_at,
            task=step.first_task + index,
            task_count=step.task_count,
            pinned_node=workflow.node if rules.labels == workflow.labels else None,
            pool=rules.pool,
            labels=rules.labels or None,
            in_turn=workflow.waits_for_earlier_runs or None,
            begins_call=(workflow.is_call and not rules.needs) or None,
            step=rules.name,
            step_task=index,
            # Its wait for a node counts from now, however long ago the run was due.
            ready_at=tx.now,
        )


def _state_without_steps(tx: Transaction, run: LockedRun) -> RunState:
    """A run whose steps cannot be read starts nothing more, and fails when its attempts end."""
    state = RunState(run.id, Status.FAILED, None, None, tx.now)
    if tried := attempt_rows.of_runs(tx, [run.id]).get(run.id):
        state = run_state(tried, None)
    if state.finished_at is None:
        return state
    return state._replace(status=Status.FAILED, reason=reasons.unreadable_run("workflow"))
