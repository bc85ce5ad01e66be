"""Turns calls into runs when they are due, and keeps the queue topped up while more are."""

from collections.abc import Callable
from datetime import timedelta

from jobs.rules.events import Event, RunEnded
from jobs.store.queue.calls import earliest_by_job, queue_due_calls
from jobs.store.store import Store

_JOBS_AT_ONCE = 25
# Runs that start make room too, and no event tells of that.
_PAUSE_AFTER_A_BATCH = 0.05


class CallQueuer:
    def __init__(self, store: Store, wake: Callable[[], None], *, poll: timedelta) -> None:
        self._store, self._wake = store, wake
        self._poll = poll.total_seconds()
        self._ends_wanted: dict[str, int] = {}
        """For each job whose due calls found no room, how many of its runs must end first."""
        store.subscribe(self._count_end)

    def step(self) -> float:
        with self._store.read() as tx:
            waits = {job: (at - tx.now).total_seconds() for job, at in earliest_by_job(tx).items()}
        due = sorted((job for job, wait in waits.items() if wait <= 0), key=waits.__getitem__)
        pause = min([self._poll, *(wait for wait in waits.values() if wait > 0)])
        self._ends_wanted = {}
        for start in range(0, len(due), _JOBS_AT_ONCE):
            with self._store.write() as tx:
                queued = queue_due_calls(tx, due[start : start + _JOBS_AT_ONCE])
            for job_id, (count, room) in queued.items():
                if count == room.calls:
                    self._ends_wanted[job_id] = room.ends_until_more
                if count:
                    # The job's next call has not been looked at yet.
                    pause = min(pause, _PAUSE_AFTER_A_BATCH if count == room.calls else 0)
        return pause

    def _count_end(self, event: Event) -> None:
        wanted = self._ends_wanted
        if isinstance(event, RunEnded) and event.job_id in wanted:
            wanted[event.job_id] -= 1
            if wanted[event.job_id] <= 0:
                self._wake()
