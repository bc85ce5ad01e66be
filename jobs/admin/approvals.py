"""Approving and rejecting the steps that wait for it."""

from jobs.admin.lookup import find_run, find_step
from jobs.errors import ConflictError
from jobs.messages import Message, message
from jobs.model.access import Access, Actor, Role
from jobs.model.requests import RejectRequest
from jobs.model.run import Run, RunStep
from jobs.model.validation import validated
from jobs.rules import step_reasons
from jobs.store.access import audit
from jobs.store.queue.approvals import decide
from jobs.store.store import Store


class ApprovalAdmin:
    def __init__(self, store: Store) -> None:
        self._store = store

    def approve(self, actor: Actor, run_id: int, step: str) -> Run:
        access = actor.access(Role.OPERATOR)
        return self._decide(access, run_id, step, None)

    def reject(self, actor: Actor, run_id: int, step: str, data: object) -> Run:
        """The step fails, and the run goes on as after any failure."""
        access = actor.access(Role.OPERATOR)
        reason = validated(RejectRequest, data).reason
        return self._decide(access, run_id, step, step_reasons.rejected(actor.name, reason))

    def _decide(self, access: Access, run_id: int, step: str, rejection: Message | None) -> Run:
        with self._store.write() as tx:
            name = find_step(find_run(tx, access, run_id), step).name
            is_decided = decide(tx, run_id, name, by=access.actor.name, rejection=rejection)
            run = find_run(tx, access, run_id)
            if not is_decided:
                raise ConflictError(_not_waiting(find_step(run, name)))
            action = "step.rejected" if rejection else "step.approved"
            audit.note(tx, access.actor, action, audit.of_run(run), run=run.id, step=name)
            return run


def _not_waiting(step: RunStep) -> Message:
    if step.approval is None:
        return message(
            "no_approval_wanted", "The step “{step}” is not waiting for approval.", step=step.name
        )
    facts = {"name": step.approval.by, "step": step.name}
    if step.approval.approved:
        return message("already_approved", "{name} has approved “{step}” already.", **facts)
    return message("already_rejected", "{name} has rejected “{step}” already.", **facts)
