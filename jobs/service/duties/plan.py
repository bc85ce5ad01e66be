"""Creates the runs of jobs that are due, and resumes jobs whose pause is over."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from jobs.errors import INTERNAL_ERROR, BadValueError, UnavailableError
from jobs.log import log
from jobs.model.job import SERVICE
from jobs.rules import reasons
from jobs.rules.stored_job import Pause, StoredJob
from jobs.schedule.triggers import TICK
from jobs.service.duties.dispatch import Dispatcher
from jobs.service.head_start import HeadStart
from jobs.settings import Settings
from jobs.store.access import audit
from jobs.store.catalog import jobs
from jobs.store.queue.plan import (
    count_due,
    due_job_ids,
    earliest_times,
    pause_unplannable_job,
    plan_due_jobs,
    plan_one_job,
)
from jobs.store.store import Store

_BATCH = 200  # The first runs can then start while the rest are being planned.
_EARLY_BATCH = 2000
_LOOK_AGAIN_SECONDS = 0.02


class Planner:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        dispatcher: Dispatcher,
        set_alarm: Callable[[timedelta], None],
    ) -> None:
        self._store, self._dispatcher = store, dispatcher
        self._set_alarm = set_alarm
        self._poll = settings.poll_interval.total_seconds()
        self._head_start = HeadStart(settings.node_timeout)
        self._alarm_at: datetime | None = None
        self._tried_early: datetime | None = None

    def step(self) -> float:
        began = time.monotonic()
        with self._store.read() as tx:
            due_at, resume_at = earliest_times(tx)
            now = tx.now
            is_ahead = due_at is not None and now < due_at != self._tried_early
            count = count_due(tx, due_at, limit=_EARLY_BATCH) if due_at and is_ahead else 0
        if resume_at and resume_at <= now:
            self._resume()
            return 0
        if due_at is None:
            return self._poll
        if due_at <= now:
            # If nothing is left to plan, another node is at it.
            return 0 if self._plan(self._plan_on_time) else _LOOK_AGAIN_SECONDS
        is_idle = self._dispatcher.is_idle
        count = count if is_idle else min(count, _BATCH)
        read_seconds = round(time.monotonic() - began, 2)  # Its jitter would reset the alarm.
        seconds = self._head_start.seconds(count, is_idle=is_idle, read_seconds=read_seconds)
        begin_at = due_at - timedelta(seconds=seconds if count else 0)
        if begin_at > now:
            return self._wait_until(begin_at)
        self._tried_early = due_at
        self._plan(partial(self._plan_early, due_at, count))
        return 0

    def _wait_until(self, begin_at: datetime) -> float:
        remaining = begin_at - self._store.time_of(time.time())
        # The alarm may have rung a moment early by the database's clock.
        if remaining.total_seconds() < _LOOK_AGAIN_SECONDS:
            return max(remaining.total_seconds(), 0)
        if begin_at != self._alarm_at:
            self._alarm_at = begin_at
            self._set_alarm(remaining)
        return min(remaining.total_seconds(), self._poll)

    def _plan(self, plan_batch: Callable[[], int]) -> int:
        try:
            return plan_batch()
        except UnavailableError:
            raise
        except Exception as error:
            log.error("plan.failed", error=error)
            return self._plan_one_by_one()

    def _plan_on_time(self) -> int:
        with self._dispatcher.write_and_claim() as tx:
            return plan_due_jobs(tx, limit=_BATCH)

    def _plan_early(self, due_at: datetime, count: int) -> int:
        """Plan and claim as if the due time had come, and commit once it has.

        A job with an active run is left until then, since that run may still end in time.
        """
        began = time.monotonic()

        def wait_until_due() -> None:
            if planned:
                self._head_start.note(count, time.monotonic() - began)
                time.sleep(max(commit_at - time.monotonic(), 0))

        with self._dispatcher.write_and_claim(wait_until_due) as tx:
            commit_at = time.monotonic() + (due_at - tx.now).total_seconds()
            tx.now = max(tx.now, due_at)
            planned = plan_due_jobs(tx, limit=max(count, _BATCH), only_idle=True)
        return planned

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
