"""Keeps the queue of each backfill topped up."""

from datetime import timedelta

from jobs.model.access import EVERYTHING
from jobs.service.loop import IDLE_POLLS
from jobs.store.catalog import jobs
from jobs.store.queue import backfills
from jobs.store.store import Store


class Backfiller:
    def __init__(self, store: Store, *, poll: timedelta) -> None:
        self._store = store
        self._poll = poll.total_seconds()

    def step(self) -> float:
        with self._store.read() as tx:
            job_ids = backfills.waiting_jobs(tx)
        for job_id in job_ids:
            with self._store.write() as tx:
                if job := jobs.find(tx, EVERYTHING, job_id, lock=True):
                    backfills.advance(tx, job)
        return self._poll if job_ids else self._poll * IDLE_POLLS
