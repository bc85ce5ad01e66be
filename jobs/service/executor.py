"""Holds this node's slots: sends claimed attempts to the supervisor and sees them to their end."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count

from jobs.errors import INTERNAL_ERROR, JobclockError
from jobs.log import log
from jobs.messages import Message
from jobs.model.definition import JobDefinition
from jobs.model.run import Status
from jobs.processes.launcher import Launcher
from jobs.processes.protocol import (
    Ended,
    NotStarted,
    Printed,
    Report,
    Start,
    Started,
    Stop,
)
from jobs.processes.supervisor_process import SupervisorLink
from jobs.processes.verdict import Verdict, judge, not_started
from jobs.rules import reasons
from jobs.rules.run_state import Outcome
from jobs.scripts.registry import ScriptTypes
from jobs.service.duties.record import Recorder
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.db.database import Database
from jobs.store.queue import record as results
from jobs.store.queue.claim import Claim


@dataclass(slots=True)
class Work:
    """A claimed attempt, with all that starting it needs from the database."""

    claim: Claim
    holder: str
    """The id under which this node claimed it."""
    job: JobDefinition
    sealed_secrets: Mapping[str, str]
    variables: dict[str, str] = field(default_factory=dict)
    secrets: Sequence[str] = ()
    started_at: datetime | None = None
    lost_because: Message | None = None


class Executor:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        vault: Vault,
        recorder: Recorder,
        on_free_slot: Callable[[], None],
    ) -> None:
        self.run_url: str | None = None
        """The address of a run's page, up to its id."""
        self._database, self._settings, self._vault = database, settings, vault
        self._recorder = recorder
        self._on_free_slot = on_free_slot
        self._launcher = Launcher(ScriptTypes(settings.interpreters))
        self._lock = threading.RLock()
        self._running: dict[int, Work] = {}
        """By the id of its order. A database that has lost commits gives out attempt ids again."""
        self._order_ids = count(1)
        self._holder: str | None = None
        self._link: SupervisorLink | None = None

    @property
    def busy(self) -> int:
        return len(self._running)

    def attempt_ids(self) -> set[int]:
        with self._lock:
            return {work.claim.attempt_id for work in self._running.values()}

    def work_for(self, holder: str) -> None:
        """Kill what was claimed under any earlier id: other nodes may be retrying it."""
        with self._lock:
            self._holder = holder
            stale = [id_ for id_, work in self._running.items() if work.holder != holder]
            if self._settings.slots:
                self._supervisor()  # Started now, so that the first job does not wait for it.
        self._stop_orders(stale, at_once=True)

    def start(self, claimed: Iterable[Work]) -> None:
        prepared = [(work, order) for work in claimed if (order := self._prepare(work))]
        with self._lock:
            prepared = [(work, order) for work, order in prepared if work.holder == self._holder]
            if not prepared:
                return
            link = self._supervisor()
            self._running.update((order.order_id, work) for work, order in prepared)
        link.send([order for _, order in prepared])

    def stop(self, attempt_ids: Collection[int]) -> None:
        with self._lock:
            orders = [
                id_ for id_, work in self._running.items() if work.claim.attempt_id in attempt_ids
            ]
        self._stop_orders(orders)

    def shut_down(self) -> None:
        """End every attempt as lost, each with its own `stop_grace`."""
        with self._lock:
            for work in self._running.values():
                work.lost_because = reasons.SHUTDOWN
        self.stop(self.attempt_ids())

    def close(self) -> None:
        if link := self._link:
            link.close()

    def _stop_orders(self, order_ids: Collection[int], *, at_once: bool = False) -> None:
        if order_ids and (link := self._link):
            link.send([Stop(order_id, at_once) for order_id in order_ids])

    def _give_up(self, work: Work, status: Status, error: Message | None) -> None:
        """Record an attempt that has no process, or none any more."""
        self._end(work, Verdict(status, error), time.time())

    def _supervisor(self) -> SupervisorLink:
        if self._link is None:
            self._link = SupervisorLink(
                self._take_reports,
                self._supervisor_died,
                output_cap=self._settings.output_limit,
                slots=self._settings.slots,
            )
        return self._link

    def _prepare(self, work: Work) -> Start | None:
        claim, job = work.claim, work.job
        if claim.stop_reason:
            self._give_up(work, Status.STOPPED, claim.stop_reason)
            return None
        variables = {
            **job.params,
            **(claim.params or {}),
            **work.variables,
            "JOB_NAME": job.name,
            "JOB_RUN_ID": str(claim.run_id),
            "JOB_DUE_AT": claim.due_at.isoformat(),
            "JOB_ATTEMPT": str(claim.number),
            "JOB_TASK_INDEX": str(claim.task),
            "JOB_TASK_COUNT": str(claim.task_count),
            "JOB_NODE": self._settings.node,
        }
        if self.run_url:
            variables["JOB_RUN_URL"] = f"{self.run_url}{claim.run_id}"
        try:
            secrets = {
                name: self._vault.unseal(name, work.sealed_secrets.get(name))
                for name in job.secrets
            }
            work.secrets = tuple(secrets.values())
            return self._launcher.order(
                next(self._order_ids), job, variables=variables, secrets=secrets
            )
        except JobclockError as error:
            self._give_up(work, Status.FAILED, error.message)
        except Exception as error:  # A plug-in's mistake fails its own job only.
            log.error("attempt.broken", job=job.name, run=claim.run_id, error=error)
            self._give_up(work, Status.FAILED, INTERNAL_ERROR)
        return None

    def _take_reports(self, reports: list[Report]) -> None:
        for report in reports:
            if work := self._running.get(report.order_id):
                is_last = isinstance(report, Ended | NotStarted)
                try:
                    self._take_report(work, report)
                except Exception as error:  # It would end this thread, and every script with it.
                    log.error(
                        "attempt.broken", job=work.job.name, run=work.claim.run_id, error=error
                    )
                    if is_last:
                        self._give_up(work, Status.FAILED, INTERNAL_ERROR)
                if is_last:  # The recorder has it by now, so one of the two always knows it.
                    with self._lock:
                        del self._running[report.order_id]
        if any(isinstance(report, Ended | NotStarted) for report in reports):
            self._on_free_slot()

    def _take_report(self, work: Work, report: Report) -> None:
        match report:
            case Started():
                self._started(work, report)
            case Printed():
                self._recorder.printed(work.holder, work.claim.attempt_id, report)
            case NotStarted():
                self._give_up(work, Status.FAILED, not_started(work.job, report))
            case Ended():
                self._end(work, judge(work.job, report, work.secrets), report.at)

    def _started(self, work: Work, report: Started) -> None:
        claim = work.claim
        work.started_at = self._database.time_of(report.at)
        self._recorder.started(
            work.holder, results.Start(claim.attempt_id, claim.run_id, work.started_at)
        )
        log.info(
            "run.started",
            job=work.job.name,
            run=claim.run_id,
            due=claim.due_at,
            task=claim.task if claim.task_count > 1 else None,
            attempt=claim.number if claim.number > 1 else None,
        )

    def _end(self, work: Work, verdict: Verdict, at: float) -> None:
        claim = work.claim
        outcome = Outcome(
            claim.attempt_id,
            claim.run_id,
            Status.LOST if work.lost_because else verdict.status,
            self._database.time_of(at),
            work.lost_because or verdict.explanation,
            self._database.time_of(verdict.called_at) if verdict.called_at else work.started_at,
            verdict.exit_code,
            verdict.cpu_seconds,
            verdict.max_rss_bytes,
        )
        self._recorder.ended(work.holder, outcome)

    def _supervisor_died(self) -> None:
        with self._lock:
            self._link = None
            for work in self._running.values():
                self._give_up(work, Status.LOST, reasons.SUPERVISOR_DIED)
            self._running.clear()
        self._on_free_slot()
