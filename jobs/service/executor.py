"""Sends claimed attempts to the supervisor, and passes its reports on to the recorder."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence

from jobs.errors import INTERNAL_ERROR, JobclockError
from jobs.log import log
from jobs.messages import Message
from jobs.model.run import Status
from jobs.processes.launcher import Launcher
from jobs.processes.protocol import (
    Ended,
    NotStarted,
    Printed,
    Report,
    Started,
    StartOrder,
    StopOrder,
)
from jobs.processes.supervisor_process import SupervisorProcess
from jobs.processes.verdict import Verdict, judge, not_started
from jobs.processes.zone_variables import zone_variables
from jobs.rules import reasons
from jobs.scripts.registry import ScriptTypes
from jobs.service.duties.record import Recorder
from jobs.service.held_attempts import HeldAttempt, HeldAttempts, State
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.queue.record import Outcome
from jobs.store.store import Store


class Executor:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        vault: Vault,
        held: HeldAttempts,
        recorder: Recorder,
        *,
        on_free_slot: Callable[[], None],
        run_url: str | None,
    ) -> None:
        """`run_url` is the address of a run's page, up to its id."""
        self._store, self._settings, self._vault = store, settings, vault
        self._held, self._recorder = held, recorder
        self._on_free_slot, self._run_url = on_free_slot, run_url
        self._launcher = Launcher(ScriptTypes(settings.interpreters))
        self._lock = threading.Lock()
        """It keeps an attempt from starting while the node's id or its supervisor changes."""
        self._node_id: str | None = None
        self._supervisor: SupervisorProcess | None = None

    @property
    def running(self) -> list[HeldAttempt]:
        return self._held.in_state(State.RUNNING)

    def work_as(self, node_id: str) -> None:
        """Kill what was claimed under any earlier id, since other nodes may be retrying it."""
        with self._lock:
            self._node_id = node_id
            if self._settings.slots:
                self._start_supervisor()  # The first job then does not have to wait for it.
        self._stop([each for each in self.running if each.node_id != node_id], at_once=True)

    def start(self, attempts: Iterable[HeldAttempt]) -> None:
        orders = {each: order for each in attempts if (order := self._order_or_fail(each))}
        with self._lock:
            for stale in [each for each in orders if each.node_id != self._node_id]:
                del orders[stale]
                self._held.remove([stale])
            if not orders:
                return
            try:
                supervisor = self._start_supervisor()
            except OSError:
                self._held.remove(orders)  # The dispatcher then puts them back in the queue.
                raise
            for attempt in orders:
                attempt.state = State.RUNNING
        supervisor.send(list(orders.values()))

    def stop(self, attempt_ids: Collection[int]) -> None:
        self._stop([each for each in self.running if each.claimed.attempt_id in attempt_ids])

    def shut_down(self) -> None:
        """End every attempt as lost, each with its own `stop_grace`."""
        for attempt in (running := self.running):
            attempt.lost_because = reasons.SHUTDOWN
        self._stop(running)

    def close(self) -> None:
        if supervisor := self._supervisor:
            supervisor.close()

    def _stop(self, attempts: Sequence[HeldAttempt], *, at_once: bool = False) -> None:
        if attempts and (supervisor := self._supervisor):
            supervisor.send([StopOrder(attempt.key, at_once) for attempt in attempts])

    def _start_supervisor(self) -> SupervisorProcess:
        """Return the one that is running, if there is one."""
        if self._supervisor is None:
            self._supervisor = SupervisorProcess(
                self._take_reports,
                self._supervisor_died,
                output_cap=self._settings.output_limit,
                slots=self._settings.slots,
            )
        return self._supervisor

    def _order_or_fail(self, attempt: HeldAttempt) -> StartOrder | None:
        claimed, job = attempt.claimed, attempt.job
        if claimed.stop_reason or attempt.refusal:
            status = Status.STOPPED if claimed.stop_reason else Status.FAILED
            self._end_without_process(attempt, status, claimed.stop_reason or attempt.refusal)
            return None
        try:
            secrets = {
                name: self._vault.unseal(name, attempt.sealed_secrets.get(name))
                for name in job.secrets
            }
            variables = self._variables(attempt)
            order = self._launcher.order(attempt.key, job, variables=variables, secrets=secrets)
            attempt.secrets = order.secrets
            return order
        except JobclockError as error:
            self._end_without_process(attempt, Status.FAILED, error.message)
        except Exception as error:  # A plug-in's mistake fails only its own job.
            log.error("attempt.broken", job=job.name, run=claimed.run_id, error=error)
            self._end_without_process(attempt, Status.FAILED, INTERNAL_ERROR)
        return None

    def _variables(self, attempt: HeldAttempt) -> dict[str, str]:
        claimed, job = attempt.claimed, attempt.job
        variables = {
            **zone_variables(job, claimed.due_at),
            **job.params,
            **(claimed.params or {}),
            **attempt.variables,
            "JOB_NAME": job.name,
            "JOB_RUN_ID": str(claimed.run_id),
            "JOB_DUE_AT": claimed.due_at.isoformat(),
            "JOB_ATTEMPT": str(claimed.number),
            "JOB_TASK_INDEX": str(claimed.task),
            "JOB_TASK_COUNT": str(claimed.task_count),
            "JOB_NODE": self._settings.node,
        }
        if self._run_url:
            variables["JOB_RUN_URL"] = f"{self._run_url}{claimed.run_id}"
        return variables

    def _take_reports(self, reports: list[Report]) -> None:
        freed_a_slot = False
        for report in reports:
            attempt = self._held.get(report.order_id)
            if attempt is None or attempt.state is not State.RUNNING:
                continue
            is_last = isinstance(report, Ended | NotStarted)
            freed_a_slot |= is_last
            try:
                self._take_report(attempt, report)
            except Exception as error:  # It would end this thread, and every script with it.
                run_id = attempt.claimed.run_id
                log.error("attempt.broken", job=attempt.job.name, run=run_id, error=error)
                if is_last:
                    self._end_without_process(attempt, Status.FAILED, INTERNAL_ERROR)
        if freed_a_slot:
            self._on_free_slot()

    def _take_report(self, attempt: HeldAttempt, report: Report) -> None:
        match report:
            case Started():
                self._started(attempt, report)
            case Printed():
                self._recorder.printed(attempt, report)
            case NotStarted():
                self._end_without_process(attempt, Status.FAILED, not_started(attempt.job, report))
            case Ended():
                self._end(attempt, judge(attempt.job, report, attempt.secrets), report.at)

    def _started(self, attempt: HeldAttempt, report: Started) -> None:
        claimed = attempt.claimed
        attempt.started_at = self._store.time_of(report.at)
        self._recorder.started(attempt, attempt.started_at)
        log.info(
            "run.started",
            job=attempt.job.name,
            run=claimed.run_id,
            due=claimed.due_at,
            task=claimed.task if claimed.task_count > 1 else None,
            attempt=claimed.number if claimed.number > 1 else None,
        )

    def _end(self, attempt: HeldAttempt, verdict: Verdict, at: float) -> None:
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
        self._recorder.ended(attempt, outcome)

    def _end_without_process(
        self, attempt: HeldAttempt, status: Status, error: Message | None
    ) -> None:
        self._end(attempt, Verdict(status, error), time.time())

    def _supervisor_died(self) -> None:
        with self._lock:
            self._supervisor = None
            for attempt in self.running:
                self._end_without_process(attempt, Status.LOST, reasons.SUPERVISOR_DIED)
        self._on_free_slot()
