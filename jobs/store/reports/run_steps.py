"""The steps of runs as people see them."""

from sqlalchemy import select

from jobs.messages import Message
from jobs.model.base import Notice
from jobs.model.run import Approval, RunStep, StepStatus
from jobs.rules import step_reasons
from jobs.rules.passed_values import item_of
from jobs.rules.step_state import Steps, StepState
from jobs.rules.workflow import StepRules, read_workflow
from jobs.store.db.schema import runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue import steps


class WorkflowView:
    """A run that is no workflow has one too, with no steps."""

    def __init__(self, stored: str | None, states: Steps) -> None:
        workflow = read_workflow(stored) if stored else None
        self._rules = {each.name: each for each in workflow.steps} if workflow else {}
        self._states = states

    def steps(self) -> list[RunStep]:
        return [_shown(each, self._state(name)) for name, each in self._rules.items()]

    def awaited_approval(self) -> Message | None:
        for name in self._rules:
            if self._state(name).status is StepStatus.AWAITING_APPROVAL:
                return step_reasons.awaiting_approval(name)
        return None

    def item(self, step: str | None, index: int | None) -> str | None:
        rules = self._rules.get(step or "")
        return None if rules is None or index is None else item_of(rules, self._states, index)

    def _state(self, name: str) -> StepState:
        return self._states.get(name, StepState())


def view_of(tx: Transaction, run_id: int) -> WorkflowView:
    stored = tx.execute(select(runs.c.workflow).where(runs.c.id == run_id)).scalar()
    return WorkflowView(stored, steps.of_run(tx, run_id))


def _shown(rules: StepRules, step: StepState) -> RunStep:
    approval = None
    if step.decided_by and step.decided_at:
        approval = Approval(approved=not step.was_rejected, by=step.decided_by, at=step.decided_at)
    return RunStep(
        name=rules.name,
        status=step.status,
        values=dict(step.reported_values or {}),
        needs=list(rules.needs),
        reason=Notice.maybe(step.reason),
        ready_at=step.ready_at,
        started_at=step.started_at,
        finished_at=step.finished_at,
        approval=approval,
        description=rules.description,
        kept_from=step.kept_from,
    )
