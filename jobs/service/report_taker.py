"""Passes the reports of the supervisor and of keepers on to the recorder."""

import time
from collections.abc import Callable, Iterable

from jobs.errors import INTERNAL_ERROR
from jobs.log import log
from jobs.messages import Message
from jobs.model.reports import Progress
from jobs.model.run import Status
from jobs.processes.protocol import (
    Ended,
    GivenBack,
    NotStarted,
    Printed,
    Report,
    Reported,
    Started,
)
from jobs.processes.verdict import Verdict, judge, not_started
from jobs.service.duties.record import Recorder
from jobs.service.held_attempts import HeldAttempt, HeldAttempts, State
from jobs.service.pace import Pace
from jobs.store.queue.record import Outcome
from jobs.store.queue.reported import AttemptReport
from jobs.store.store import Store

_LAST_REPORTS = (Ended, NotStarted, GivenBack)


class ReportTaker:
    def __init__(
        self, store: Store, held: HeldAttempts, recorder: Recorder, on_free_slot: Callable[[], None]
    ) -> None:
        self._store, self._held, self._recorder = store, held, recorder
        self.on_free_slot = on_free_slot
        self.pace = Pace()

    def take(self, reports: Iterable[Report]) -> None:
        freed_a_slot = False
        for report in reports:
            attempt = self._held.get(report.order_id)
            if attempt is None or attempt.state not in (State.RUNNING, State.KEPT):
                continue
            is_last = isinstance(report, _LAST_REPORTS)
            freed_a_slot |= is_last
            try:
                self._take_report(attempt, report)
            except Exception as error:  # It would end this thread, and every script with it.
                run_id = attempt.claimed.run_id
                log.error("attempt.broken", job=attempt.job.name, run=run_id, error=error)
                if is_last:
                    self.end_without_process(attempt, Status.FAILED, INTERNAL_ERROR)
        if freed_a_slot:
            self.on_free_slot()

    def _take_report(self, attempt: HeldAttempt, report: Report) -> None:
        match report:
            case Started():
                self._started(attempt, report)
            case Printed():
                self._recorder.printed(attempt, report)
            case Reported():
                self._recorder.reported(attempt, self._to_store(attempt, report))
            case NotStarted():
                self.end_without_process(attempt, Status.FAILED, not_started(attempt.job, report))
            case GivenBack():
                self._held.let_go(attempt)
            case Ended():
                self.pace.note_end(report.at - report.began_at)
                last = report.last_report and self._to_store(attempt, report.last_report)
                self._end(attempt, judge(attempt.job, report, attempt.secrets), report.at, last)

    def _started(self, attempt: HeldAttempt, report: Started) -> None:
        claimed = attempt.claimed
        attempt.started_at = self._store.time_of(report.at)
        self._recorder.started(attempt, attempt.started_at)
        log.info(
            "run.started",
            job=attempt.job.name,
            run=claimed.run_id,
            due=claimed.due_at,
            step=claimed.step,
            task=claimed.task_index if claimed.task_count > 1 else None,
            attempt=claimed.number if claimed.number > 1 else None,
        )

    def _to_store(self, attempt: HeldAttempt, report: Reported) -> AttemptReport:
        progress, claimed = None, attempt.claimed
        if said := report.progress:
            ends_at = self._store.time_of(said.ends_at) if said.ends_at else None
            progress = Progress(
                done=said.done, total=said.total, message=said.message, ends_at=ends_at
            )
        return AttemptReport(
            claimed.attempt_id,
            claimed.run_id,
            progress,
            report.values,
            report.state,
            bool(claimed.step),
        )

    def _end(
        self, attempt: HeldAttempt, verdict: Verdict, at: float, report: AttemptReport | None = None
    ) -> None:
        called_at = self._store.time_of(verdict.called_at) if verdict.called_at else None
        outcome = Outcome(
            attempt_id=attempt.claimed.attempt_id,
            run_id=attempt.claimed.run_id,
            status=Status.LOST if attempt.lost_because else verdict.status,
            finished_at=self._store.time_of(at),
            error=attempt.lost_because or verdict.explanation,
            started_at=called_at or attempt.started_at,
            exit_code=verdict.exit_code,
            cpu_seconds=verdict.cpu_seconds,
            max_rss_bytes=verdict.max_rss_bytes,
        )
        self._recorder.ended(attempt, outcome, report)

    def end_without_process(
        self, attempt: HeldAttempt, status: Status, error: Message | None
    ) -> None:
        self._end(attempt, Verdict(status, error), time.time())
