"""Reads the values that claimed attempts get from earlier steps, a parent run or a hook."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import bindparam, select

from jobs.rules.passed_values import NOTHING, Passed, passed_by_parent, passed_to_step
from jobs.rules.workflow import read_workflow
from jobs.store.db.batch import among
from jobs.store.db.schema import runs
from jobs.store.db.transaction import Transaction
from jobs.store.queue import payloads, steps
from jobs.store.queue.claim import ClaimedAttempt

_WORKFLOWS = select(*runs.c["id", "workflow"]).where(among(runs.c.id, bindparam("run_ids")))


def passed_to(tx: Transaction, claimed: Sequence[ClaimedAttempt]) -> list[Passed | None]:
    """An attempt has None if what it should get cannot be read."""
    run_ids = {each.run_id for each in claimed if each.step}
    workflows = tx.pairs(_WORKFLOWS, {"run_ids": run_ids}) if run_ids else {}
    of_runs = steps.of_runs(tx, run_ids)
    hooked = {each.run_id for each in claimed if "hook" in (each.inputs or ())}
    sent = payloads.of_runs(tx, hooked)

    @cache
    def to_step(run_id: int, name: str) -> Passed | None:
        workflow = read_workflow(workflows[run_id] or "")
        return passed_to_step(workflow.steps, of_runs[run_id], name) if workflow else None

    def to_attempt(attempt: ClaimedAttempt) -> Passed | None:
        passed = to_step(attempt.run_id, attempt.step) if attempt.step else NOTHING
        if passed is None or (passed.items is not None and len(passed.items) != attempt.task_count):
            return None
        if attempt.run_id in hooked:
            if not isinstance(payload := sent.get(attempt.run_id), bytes):
                return None
            # The file gets the very bytes, whatever their encoding.
            passed = passed.over(
                Passed(files={"JOB_PAYLOAD": payload.decode(errors="surrogateescape")})
            )
        parent = attempt.inputs.get("parent") if attempt.inputs else None
        return passed.over(passed_by_parent(parent)) if parent else passed

    return list(map(to_attempt, claimed))
