"""Creates the runs of jobs that are due, and resumes jobs whose pause is over."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from jobs.errors import INTERNAL_ERROR, BadValueError, UnavailableError
from jobs.log import log
from jobs.model.job import SERVICE
from jobs.rules import reasons
from jobs.rules.stored_job import Pause, StoredJob
from jobs.schedule.triggers import TICK
from jobs.store.access import audit
from jobs.store.catalog import jobs
from jobs.store.queue.plan import (
    due_job_ids,
    earliest_times,
    pause_unplannable_job,
    plan_due_jobs,
    plan_one_job,
)
from jobs.store.store import Store

HEAD_START = timedelta(milliseconds=5)

_BATCH = 200  # The first runs can then start while the rest are being planned.
_LOOK_AGAIN_SECONDS = 0.02
_YIELD_SECONDS = 0.005  # Setting the next alarm would compete with starting the new runs.


class Planner:
    def __init__(
        self, store: Store, set_alarm: Callable[[timedelta], None], *, poll: timedelta
    ) -> None:
        self._store = store
        self._set_alarm = set_alarm
        self._poll = poll.total_seconds()
        self._due_at: datetime | None = None

    def step(self) -> float:
        # When the alarm rings, no query is needed to know that something is due.
        if self._due_at and self._due_at - HEAD_START <= self._now():
            planned = self._plan(self._due_at)
            if planned == _BATCH:
                return 0
            if planned:
                self._due_at = None
                return _YIELD_SECONDS
        with self._store.read() as tx:
            due_at, resume_at = earliest_times(tx)
            now = tx.now
        if resume_at and resume_at <= now:
            self._resume()
            return 0
        moved, self._due_at = due_at != self._due_at, due_at
        if due_at is None:
            return self._poll
        remaining = due_at - HEAD_START - self._now()
        if remaining <= timedelta():
            # If it has not moved, another node is planning it.
            return 0 if moved else _LOOK_AGAIN_SECONDS
        if moved:
            self._set_alarm(remaining)
        # The alarm may have rung a moment early by the database's clock.
        seconds = remaining.total_seconds()
        return seconds if seconds < _LOOK_AGAIN_SECONDS else self._poll

    def _now(self) -> datetime:
        return self._store.time_of(time.time())

    def _plan(self, due_at: datetime) -> int:
        try:
            return self._plan_batch(due_at)
        except UnavailableError:
            raise
        except Exception as error:
            log.error("plan.failed", error=error)
            return self._plan_one_by_one()

    def _plan_one_by_one(self) -> int:
        """Find the job that made a batch fail, and pause it so that the others go on."""
        with self._store.read() as tx:
            job_ids = due_job_ids(tx)
        for job_id in job_ids:
            try:
                with self._store.write() as tx:
                    plan_one_job(tx, job_id)
            except UnavailableError:
                raise
            except Exception:
                reason = reasons.unreadable_job("rules", INTERNAL_ERROR)
                with self._store.write() as tx:
                    pause_unplannable_job(tx, job_id, reason)
        return len(job_ids)

    def _plan_batch(self, due_at: datetime) -> int:
        """If the due time is a moment away, plan as if it had come, and commit once it has."""
        with self._store.write() as tx:
            commit_at = time.monotonic()
            if tx.now < due_at <= tx.now + HEAD_START:
                commit_at += (due_at - tx.now).total_seconds()
                tx.now = due_at
            planned = plan_due_jobs(tx, limit=_BATCH)
            if planned:
                time.sleep(max(commit_at - time.monotonic(), 0))
        return planned

    def _resume(self) -> None:
        with self._store.write() as tx:
            saved = [_after_its_pause(job, tx.now) for job in jobs.whose_pause_is_over(tx)]
            jobs.replace(tx, saved)
            resumed = [audit.of_job(job) for job in saved if not job.pause]
            audit.note_all(tx, SERVICE, (("job.resumed", job, {}) for job in resumed))


def _after_its_pause(job: StoredJob, now: datetime) -> StoredJob:
    until = (job.pause and job.pause.until) or now
    try:
        # A due time at the very end of the pause is due.
        return replace(job.resumed(by=SERVICE, now=until - TICK), updated_at=until)
    except BadValueError as error:
        return job.paused(Pause(SERVICE, now, reasons.broken_schedule(error.message)))
