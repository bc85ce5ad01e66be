"""Decides when a job's trouble raises an alert: once when it begins, and once when it is over."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from jobs.messages import Message, message, plural
from jobs.model.alerts import AlertKind, Alerts
from jobs.model.job import UNREADABLE_JOB_CODE
from jobs.model.run import FAILURES, NOT_RUN, Status
from jobs.rules import reasons
from jobs.rules.events import ApprovalWanted, CommitsLost, RunEnded
from jobs.rules.expectations import UNEXPECTED_CODE, is_unexpected
from jobs.rules.pings import MAY_BE_LOST
from jobs.rules.step_reasons import STEP_FAILED_CODE

SKIPS_WORTH_AN_ALERT = 3
_SKIPS_BY_A_FAULT = (reasons.BROKEN_SCHEDULE_CODE, reasons.UNREADABLE_CALENDAR_CODE)


class NewAlert(NamedTuple):
    kind: AlertKind
    headline: Message
    run_id: int | None = None
    reason: Message | None = None


@dataclass
class AlertState:
    """The alerts that one job asks for, how it has fared lately, and what people have been told."""

    job_id: str
    job: str
    alerts: Alerts
    failures: int = 0
    skips: int = 0
    told: tuple[str, ...] = ()
    """The kinds of trouble that people know of."""
    last_slow_run: int = 0
    success_due_at: datetime | None = None
    snoozed_until: datetime | None = None
    unreadable: Message | None = None
    """Why the stored job cannot be read, once people have been told."""
    paused: bool = False

    def run_ended(self, run: RunEnded, *, printed: bool, now: datetime) -> list[NewAlert]:
        if run.reason and run.reason.code == UNREADABLE_JOB_CODE:
            return self._could_not_be_read(run, run.reason, now)
        raised = list(self._not_run(run, now) if run.status in NOT_RUN else self._ran(run, now))
        if printed and self.alerts.on_output and not raised:
            headline = message("alert_output", "“{name}” printed output.", name=self.job)
            raised.append(NewAlert(AlertKind.OUTPUT, headline, run.run_id, run.reason))
        if run.started_at:
            raised += self.run_lasted(run.run_id, run.started_at, until=run.finished_at)
        return [] if self._snoozed(now) else raised

    def run_lasted(self, run_id: int, started_at: datetime, *, until: datetime) -> list[NewAlert]:
        limit = self.alerts.longer_than
        if not limit or until - started_at <= limit:
            return []
        if run_id <= self.last_slow_run or self._snoozed(until):
            return []
        self.last_slow_run = run_id
        headline = message(
            "alert_slow", "“{name}” has run longer than {duration}.", name=self.job, duration=limit
        )
        return [NewAlert(AlertKind.SLOW, headline, run_id)]

    def approval_wanted(self, wanted: ApprovalWanted, now: datetime) -> list[NewAlert]:
        headline = message(
            "alert_approval",
            "“{name}” waits for approval of the step “{step}”.",
            name=self.job,
            step=wanted.step,
        )
        return [] if self._snoozed(now) else [NewAlert(AlertKind.APPROVAL, headline, wanted.run_id)]

    def time_passed(self, now: datetime) -> list[NewAlert]:
        if not self.success_due_at or self.success_due_at > now:
            return []
        self.success_due_at = self.snoozed_until if self._snoozed(now) else None
        if not (limit := self.alerts.no_success_for):
            return []
        headline = message(
            "alert_overdue",
            "“{name}” has had no success for {duration}.",
            name=self.job,
            duration=limit,
        )
        return list(self._once(NewAlert(AlertKind.OVERDUE, headline), now))

    def found_unreadable(
        self, cause: Message, now: datetime, run_id: int | None = None
    ) -> list[NewAlert]:
        if self.unreadable or self._snoozed(now):
            return []
        self.unreadable = cause
        headline = message("alert_unreadable", "“{name}” cannot be read.", name=self.job)
        return [NewAlert(AlertKind.FAILING, headline, run_id, cause)]

    def _could_not_be_read(self, run: RunEnded, cause: Message, now: datetime) -> list[NewAlert]:
        raised = self.found_unreadable(cause, now, run.run_id)
        if self.unreadable and AlertKind.FAILING not in self.told:
            self.told = (*self.told, AlertKind.FAILING.value)  # Its next success is a recovery.
        return raised

    def _ran(self, run: RunEnded, now: datetime) -> Iterator[NewAlert]:
        self.skips = 0
        if run.status is Status.SUCCEEDED:
            self.failures = 0
            yield from self._unexpected(run, now) if is_unexpected(run.reason) else self._well(run)
            if self.alerts.no_success_for and not self.paused:
                self.success_due_at = run.finished_at + self.alerts.no_success_for
        elif run.status in FAILURES:
            self.failures += 1
            if self.failures >= self.alerts.after_failures:
                raised = NewAlert(AlertKind.FAILING, self._failed(run), run.run_id, run.reason)
                yield from self._once(raised, now)

    def _well(self, run: RunEnded) -> Iterator[NewAlert]:
        # A missed run needs no recovery, since it was over when people heard of it.
        if set(self.told) - {AlertKind.MISSED}:
            headline = message("alert_recovered", "“{name}” has recovered.", name=self.job)
            yield NewAlert(AlertKind.RECOVERED, headline, run.run_id)
        self.told = ()

    def _unexpected(self, run: RunEnded, now: datetime) -> Iterator[NewAlert]:
        """The run ends any other trouble, but it is no recovery."""
        if not self._snoozed(now):
            self.told = tuple(each for each in self.told if each == UNEXPECTED_CODE)
        headline = message(
            "alert_unexpected", "“{name}” reported unexpected values.", name=self.job
        )
        raised = NewAlert(AlertKind.FAILING, headline, run.run_id, run.reason)
        yield from self._once(raised, now, trouble=UNEXPECTED_CODE)

    def _not_run(self, run: RunEnded, now: datetime) -> Iterator[NewAlert]:
        code = run.reason.code if run.reason else None
        if code in reasons.OVERLAP_CODES:
            self.skips += 1
            if self.skips >= SKIPS_WORTH_AN_ALERT:
                headline = message("alert_blocked", "“{name}” keeps being skipped.", name=self.job)
                yield from self._once(
                    NewAlert(AlertKind.BLOCKED, headline, run.run_id, run.reason), now
                )
        elif run.status is Status.MISSED or code in _SKIPS_BY_A_FAULT:
            headline = message(
                "alert_missed", "“{name}” did not run at {time}.", name=self.job, time=run.due_at
            )
            if code == MAY_BE_LOST.code:
                headline = message(
                    "alert_may_have_run",
                    "It is not known whether “{name}” ran at {time}.",
                    name=self.job,
                    time=run.due_at,
                )
            raised = NewAlert(AlertKind.MISSED, headline, run.run_id, run.reason)
            # A fault lasts until somebody mends it, so an earlier miss must not keep it quiet.
            yield from self._once(raised, now, trouble=code if code in _SKIPS_BY_A_FAULT else None)

    def _failed(self, run: RunEnded) -> Message:
        if run.reason and run.reason.code == STEP_FAILED_CODE:
            return message(
                "alert_step_failed",
                "“{name}” failed at the step “{step}”.",
                name=self.job,
                step=run.reason.params.get("step", "?"),
            )
        if self.failures == 1:
            return message("alert_failed", "“{name}” failed.", name=self.job)
        return plural(
            "alert_failing",
            "“{name}” has failed {count} time in a row.",
            "“{name}” has failed {count} times in a row.",
            count=self.failures,
            name=self.job,
        )

    def _once(
        self, raised: NewAlert, now: datetime, *, trouble: str | None = None
    ) -> Iterator[NewAlert]:
        """Raise each kind once. Trouble that begins during a snooze is raised if it outlasts it."""
        trouble = trouble or raised.kind.value
        if trouble not in self.told and not self._snoozed(now):
            self.told = (*self.told, trouble)
            yield raised

    def _snoozed(self, now: datetime) -> bool:
        return self.snoozed_until is not None and now < self.snoozed_until


def node_lost(name: str) -> NewAlert:
    headline = message("alert_node_lost", "The node {node} died or fell silent.", node=name)
    return NewAlert(AlertKind.NODE_LOST, headline)


def database_lost_commits(loss: CommitsLost) -> NewAlert:
    headline = message("alert_commits_lost", "The database has lost its latest changes.")
    # A node of release 0.1.0 could not deliver an alert of a kind that it does not know.
    return NewAlert(
        AlertKind.NODE_LOST, headline, None, reasons.span_may_repeat(loss.since, loss.until)
    )
