"""Records that attempts started and ended. A report counts only while its node has the claim."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Update, bindparam, case, func

from jobs.messages import Message
from jobs.model.run import ACTIVE, Status
from jobs.rules.events import Signal
from jobs.rules.expectations import Expectations
from jobs.rules.run_state import AttemptState
from jobs.store.db.batch import Batch, columns_for
from jobs.store.db.schema import attempts
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import constant
from jobs.store.queue.finish import update_runs
from jobs.store.queue.locking import lock_runs
from jobs.store.queue.reported import AttemptReport, save_on_attempts, save_on_jobs


class AttemptStart(NamedTuple):
    attempt_id: int
    run_id: int
    started_at: datetime


class Outcome(NamedTuple):
    """How an attempt ended."""

    attempt_id: int
    run_id: int
    status: Status
    finished_at: datetime
    error: Message | None = None
    started_at: datetime | None = None
    exit_code: int | None = None
    cpu_seconds: float | None = None
    max_rss_bytes: int | None = None


def _update_if_claimed(reports: Batch) -> Update:
    # The status shows that an attempt is active. A test of `finished_at` would make the database
    # look for it in an index of the queue, and not by its key.
    ended = [constant(status) for status in Status if status not in ACTIVE]
    return (
        attempts.update()
        .where(attempts.c.id == reports["id"], attempts.c.claim == bindparam("node_id"))
        .where(attempts.c.status.not_in(ended))
        .returning(*columns_for(AttemptState, attempts))
    )


_starts = Batch(AttemptStart, attempts, attempt_id="id")
_START = _update_if_claimed(_starts).values(
    status=constant(Status.RUNNING), started_at=_starts["started_at"]
)

_ends = Batch(Outcome, attempts, attempt_id="id")
# After a stop was asked for, even exit 0 is "stopped". But a lost attempt may still be running.
_was_stopped = attempts.c.stop_reason.is_not(None) & (_ends["status"] != constant(Status.LOST))
_END = _update_if_claimed(_ends).values(
    status=case((_was_stopped, constant(Status.STOPPED)), else_=_ends["status"]),
    error=case((_was_stopped, attempts.c.stop_reason), else_=_ends["error"]),
    started_at=func.coalesce(_ends["started_at"], attempts.c.started_at),
    **{name: _ends[name] for name in ("finished_at", "exit_code", "cpu_seconds", "max_rss_bytes")},
)


def record_results(
    tx: Transaction,
    node_id: str,
    *,
    starts: Sequence[AttemptStart] = (),
    outcomes: Sequence[Outcome] = (),
    reports: Sequence[AttemptReport] = (),
    expectations: Mapping[int, Expectations] | None = None,
) -> None:
    """A node repeats this when it cannot tell whether its commit went through, which is safe."""
    run_ids = {each.run_id for group in (starts, outcomes, reports) for each in group}
    if not run_ids:
        return
    locked = lock_runs(tx, run_ids)
    accepted = save_on_attempts(tx, node_id, reports)
    changed: list[AttemptState] = []
    for statement, rows in ((_START, starts), (_END, outcomes)):
        if rows:
            result = tx.execute(statement, {"node_id": node_id, "rows": rows})
            changed += map(AttemptState._make, result.all())
    if outcomes:
        tx.events.append(Signal.QUEUE)  # A place in a pool, or a job's turn, may be free now.
    moved = {each.run_id for group in (starts, outcomes) for each in group}
    to_update = [run for run in locked if run.id in moved]
    update_runs(tx, to_update, just_changed=changed, expectations=expectations)
    save_on_jobs(tx, accepted)
