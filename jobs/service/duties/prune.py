"""Removes history that is older than the retention, a small batch at a time."""

from datetime import timedelta

from jobs.log import log
from jobs.store.alerts import outbox
from jobs.store.db import commit_marks
from jobs.store.queue import prune
from jobs.store.store import Store

_PAUSE_SECONDS = 0.01
_MARKS_KEPT = timedelta(days=30)  # A node that is cut off for longer would report a loss.


class Pruner:
    def __init__(self, store: Store, *, retention: timedelta) -> None:
        self._store = store
        self._retention = retention
        self._position = self._removed = 0
        self._own_retentions: list[tuple[str, timedelta]] | None = None
        """The jobs with `keep_for` that this round has yet to prune. They come first."""

    def step(self) -> float | None:
        if self._own_retentions is None:
            with self._store.read() as tx:
                self._own_retentions = list(prune.own_retentions(tx).items())
        if self._own_retentions:
            if not self._prune_job(*self._own_retentions[-1]):
                self._own_retentions.pop()
            return _PAUSE_SECONDS
        return self._prune_the_rest()

    def _prune_job(self, job_id: str, retention: timedelta) -> bool:
        """Remove one batch, and say whether the job has more."""
        with self._store.read() as tx:
            expired, position = prune.find_expired_runs(
                tx, cutoff=tx.now - retention, after=self._position, job_id=job_id
            )
        if expired:
            with self._store.write() as tx:
                prune.remove_runs(tx, expired)
        self._removed += len(expired)
        self._position = position or 0
        return position is not None

    def _prune_the_rest(self) -> float | None:
        with self._store.read() as tx:
            cutoff = tx.now - self._retention
            expired, position = prune.find_expired_runs(tx, cutoff=cutoff, after=self._position)
            forgotten = [] if position else prune.find_forgotten_jobs(tx, cutoff=cutoff)
        with self._store.write() as tx:
            prune.remove_runs(tx, expired)
            more_alerts = not position and outbox.remove_old(tx, cutoff=cutoff)
            if not position:
                prune.remove_versions(tx, forgotten)
                prune.remove_departed_nodes(tx, cutoff=tx.now - timedelta(days=1))
                commit_marks.remove_old(tx, cutoff=tx.now - _MARKS_KEPT)
        self._removed += len(expired)
        self._position = position or self._position
        if position or forgotten or more_alerts:
            return _PAUSE_SECONDS
        if self._removed:
            log.info("history.pruned", runs=self._removed)
        self._position = self._removed = 0
        self._own_retentions = None
        return None
