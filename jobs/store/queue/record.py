"""Records that attempts started and ended. Each counts only while its claim holds."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Update, bindparam, case, func, update

from jobs.model.run import ACTIVE, Status
from jobs.rules.events import Signal
from jobs.rules.run_state import Outcome
from jobs.store.db.batch import Batch
from jobs.store.db.schema import attempts
from jobs.store.db.transaction import Transaction
from jobs.store.db.types import constant
from jobs.store.queue import finish as settling


class Start(NamedTuple):
    attempt_id: int
    run_id: int
    started_at: datetime


def _if_held(news: Batch) -> Update:
    return update(attempts).where(
        attempts.c.id == news["attempt_id"],
        attempts.c.claim == bindparam("holder"),
        # By its status, so that the database finds it by its key and not in an index of the queue.
        attempts.c.status.not_in([constant(status) for status in Status if status not in ACTIVE]),
    )


_starts = Batch(attempts.c.id.label("attempt_id"), *attempts.c[Start._fields[1:]])
_START = _if_held(_starts).values(status=constant(Status.RUNNING), started_at=_starts["started_at"])

_ends = Batch(attempts.c.id.label("attempt_id"), *attempts.c[Outcome._fields[1:]])
# After a stop was asked for, even exit 0 is "stopped". But a lost attempt may still be running.
_was_stopped = attempts.c.stop_reason.is_not(None) & (_ends["status"] != constant(Status.LOST))
_FINISH = _if_held(_ends).values(
    status=case((_was_stopped, constant(Status.STOPPED)), else_=_ends["status"]),
    error=case((_was_stopped, attempts.c.stop_reason), else_=_ends["error"]),
    started_at=func.coalesce(_ends["started_at"], attempts.c.started_at),
    **{name: _ends[name] for name in ("finished_at", "exit_code", "cpu_seconds", "max_rss_bytes")},
)


def record(
    tx: Transaction, claim: str, *, starts: Sequence[Start] = (), outcomes: Sequence[Outcome] = ()
) -> None:
    """Safe to repeat, as a node does when it cannot tell whether its commit went through."""
    run_ids = {each.run_id for group in (starts, outcomes) for each in group}
    if not run_ids:
        return
    with settling.changing(tx, run_ids):
        if starts:
            tx.execute(_START, {"holder": claim, "rows": starts})
        if outcomes:
            tx.execute(_FINISH, {"holder": claim, "rows": outcomes})
            tx.events.append(Signal.QUEUE)  # A place in a pool, or a job's turn, may be free now.
