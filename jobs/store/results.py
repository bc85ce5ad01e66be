"""Records that attempts started and ended. Each counts only while its claim holds."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, case, func, literal_column, update

from jobs.model.events import Signal
from jobs.model.lifecycle import Outcome
from jobs.store import settling
from jobs.store.batch import Batch
from jobs.store.schema import attempts
from jobs.store.transaction import Transaction


class Start(NamedTuple):
    attempt_id: int
    run_id: int
    started_at: datetime


_MEASURES = ("finished_at", "exit_code", "cpu_seconds", "max_rss_bytes")
_news = Batch(
    attempts.c.id.label("attempt_id"),
    *attempts.c["status", "error", "started_at"],
    *attempts.c[_MEASURES],
)
_IF_HELD = update(attempts).where(
    attempts.c.id == _news["attempt_id"],
    attempts.c.claim == bindparam("holder"),
    # By its status, so that the database finds it by its key and not in an index of the queue.
    attempts.c.status.in_([literal_column("'queued'"), literal_column("'running'")]),
)
_START = _IF_HELD.values(status=literal_column("'running'"), started_at=_news["started_at"])

# After a stop was asked for, even exit 0 is "stopped". But a lost attempt may still be running.
_was_stopped = attempts.c.stop_reason.is_not(None) & (_news["status"] != literal_column("'lost'"))
_FINISH = _IF_HELD.values(
    status=case((_was_stopped, literal_column("'stopped'")), else_=_news["status"]),
    error=case((_was_stopped, attempts.c.stop_reason), else_=_news["error"]),
    started_at=func.coalesce(_news["started_at"], attempts.c.started_at),
    **{name: _news[name] for name in _MEASURES},
)


def record(
    tx: Transaction, claim: str, *, starts: Sequence[Start] = (), outcomes: Sequence[Outcome] = ()
) -> None:
    """Safe to repeat, as a node does when it cannot tell whether its commit went through."""
    locked = settling.lock_runs(tx, {each.run_id for group in (starts, outcomes) for each in group})
    for statement, news in ((_START, starts), (_FINISH, outcomes)):
        if news:
            tx.execute(
                statement, {"holder": claim, **_news.of(tx, (each._asdict() for each in news))}
            )
    settling.settle(tx, locked)
    if outcomes:
        tx.events.append(Signal.QUEUE)  # A place in a pool, or a job's turn, may have come free.
