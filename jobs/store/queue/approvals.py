"""Records a person's answer to a step that waits for approval, and lets its run go on."""

from jobs.messages import Message
from jobs.model.run import StepStatus
from jobs.store.db.transaction import Transaction
from jobs.store.queue import steps
from jobs.store.queue.finish import update_runs
from jobs.store.queue.locking import lock_runs


def decide(tx: Transaction, run_id: int, name: str, *, by: str, rejection: Message | None) -> bool:
    """Return False if the step is not waiting for an answer, as when somebody else was first."""
    locked = lock_runs(tx, [run_id])
    step = steps.of_run(tx, run_id).get(name)
    if not (locked and step and step.status is StepStatus.AWAITING_APPROVAL):
        return False
    step = step._replace(decided_by=by, decided_at=tx.now)
    if rejection:
        step = step._replace(status=StepStatus.FAILED, reason=rejection, finished_at=tx.now)
    steps.save(tx, {run_id: {name: step}})
    update_runs(tx, locked)
    return True
