"""Records that attempts started and ended. Each counts only while its claim holds."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, case, func, literal_column, update

from jobs.model.events import Signal
from jobs.model.lifecycle import Outcome
from jobs.model.run import Status
from jobs.store import settling
from jobs.store.schema import attempt_is_active, attempts
from jobs.store.transaction import Transaction


class Start(NamedTuple):
    attempt_id: int
    run_id: int
    started_at: datetime


_IF_HELD = update(attempts).where(
    attempts.c.id == bindparam("attempt_id"),
    attempts.c.claim == bindparam("holder"),
    attempt_is_active,
)
_START = _IF_HELD.values(status=Status.RUNNING)

# After a stop was asked for, even exit 0 is "stopped". But a lost attempt may still be running.
_status = bindparam("outcome", type_=attempts.c.status.type)
_was_stopped = attempts.c.stop_reason.is_not(None) & (_status != literal_column("'lost'"))
_FINISH = _IF_HELD.values(
    status=case((_was_stopped, literal_column("'stopped'")), else_=_status),
    error=case(
        (_was_stopped, attempts.c.stop_reason),
        else_=bindparam("cause", type_=attempts.c.error.type),
    ),
    started_at=func.coalesce(
        bindparam("since", type_=attempts.c.started_at.type), attempts.c.started_at
    ),
)


def record(
    tx: Transaction, claim: str, *, starts: Sequence[Start] = (), outcomes: Sequence[Outcome] = ()
) -> None:
    """Safe to repeat, as a node does when it cannot tell whether its commit went through."""
    locked = settling.lock_runs(tx, {each.run_id for group in (starts, outcomes) for each in group})
    tx.execute_each(
        _START,
        [
            {"attempt_id": start.attempt_id, "holder": claim, "started_at": start.started_at}
            for start in starts
        ],
    )
    tx.execute_each(
        _FINISH,
        [
            {
                "attempt_id": outcome.attempt_id,
                "holder": claim,
                "outcome": outcome.status,
                "cause": outcome.error,
                "since": outcome.started_at,
                "finished_at": outcome.finished_at,
                "exit_code": outcome.exit_code,
                "cpu_seconds": outcome.cpu_seconds,
                "max_rss_bytes": outcome.max_rss_bytes,
            }
            for outcome in outcomes
        ],
    )
    settling.settle(tx, locked)
    if outcomes:
        tx.events.append(Signal.QUEUE)  # A place in a pool, or a job's turn, may have come free.
