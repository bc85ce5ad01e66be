"""Hands claimed attempts to the supervisor, or each to a keeper, and stops them."""

import threading
from collections.abc import Collection, Iterable, Sequence

from jobs.errors import INTERNAL_ERROR, JobclockError
from jobs.log import log
from jobs.model.access import full_name
from jobs.model.run import Status
from jobs.processes.launcher import Launcher
from jobs.processes.protocol import (
    AheadOrders,
    Order,
    StartOrder,
    StopOrder,
)
from jobs.processes.supervisor_process import SupervisorProcess
from jobs.rules import reasons
from jobs.scripts.registry import ScriptTypes
from jobs.service.attempt_variables import note_on_unset_variables, variables_of
from jobs.service.duties.follow_keepers import KeeperFollower
from jobs.service.held_attempts import HeldAttempt, HeldAttempts, State
from jobs.service.report_taker import ReportTaker
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault


class Executor:
    def __init__(
        self,
        settings: Settings,
        vault: Vault,
        held: HeldAttempts,
        reports: ReportTaker,
        keepers: KeeperFollower,
        *,
        run_url: str | None,
    ) -> None:
        """`run_url` is the address of a run's page, up to its id."""
        self._settings, self._vault, self._run_url = settings, vault, run_url
        self._held, self._reports, self._keepers = held, reports, keepers
        self.pace = reports.pace
        self._launcher = Launcher(ScriptTypes(settings.interpreters))
        self._lock = threading.Lock()
        """It keeps an attempt from starting while the node's id or its supervisor changes."""
        self._node_id: str | None = None
        self._supervisor: SupervisorProcess | None = None

    @property
    def running(self) -> list[HeldAttempt]:
        """The attempts of the supervisor, which end with the service."""
        return self._held.in_state(State.RUNNING)

    @property
    def kept(self) -> list[HeldAttempt]:
        return self._held.in_state(State.KEPT)

    @property
    def has_backlog(self) -> bool:
        return any(each.is_ahead and not each.started_at for each in self.running)

    def in_a_burst(self) -> bool:
        """Say whether attempts are starting as fast as the node can start them."""
        return self.has_backlog or self.pace.ahead() > 0

    def work_as(self, node_id: str) -> None:
        """Kill what was claimed under any earlier id, since other nodes may be retrying it."""
        with self._lock:
            self._node_id = node_id
            if self._settings.slots:
                self._start_supervisor()  # The first job then does not have to wait for it.
        self._stop([each for each in self.running if each.node_id != node_id], at_once=True)

    def prepare(self, attempts: Iterable[HeldAttempt]) -> None:
        """Give each its order, or its refusal. This may come before the commit."""
        for attempt in attempts:
            if attempt.order or attempt.refusal or attempt.claimed.stop_reason:
                continue
            try:
                attempt.order = self._order_for(attempt)
                attempt.secrets = attempt.order.secrets
            except JobclockError as error:
                attempt.refusal = error.message
            except Exception as error:  # A plug-in's mistake fails only its own job.
                name, run_id = attempt.job.name, attempt.claimed.run_id
                log.error("attempt.broken", job=name, run=run_id, error=error)
                attempt.refusal = INTERNAL_ERROR

    def start(self, attempts: Sequence[HeldAttempt]) -> None:
        self.prepare(attempts)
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
            surviving = {each: orders.pop(each) for each in list(orders) if each.lease_end}
            for attempt in orders:
                attempt.state = State.RUNNING
        to_send: list[Order] = [order for each, order in orders.items() if not each.is_ahead]
        if ahead := [order for each, order in orders.items() if each.is_ahead]:
            outside = len(surviving) + len(self.kept) + len(self._held.in_state(State.RESERVED))
            to_send.append(AheadOrders(ahead, self._settings.slots - outside))
        supervisor.send(to_send)
        for attempt, order in surviving.items():
            self._keepers.start(attempt, order)

    def stop(self, attempt_ids: Collection[int]) -> None:
        self._stop([each for each in self.running if each.claimed.attempt_id in attempt_ids])
        self._keepers.stop([each for each in self.kept if each.claimed.attempt_id in attempt_ids])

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
                self._reports.take,
                self._supervisor_died,
                output_cap=self._settings.output_limit,
                slots=self._settings.slots,
            )
        return self._supervisor

    def _order_or_fail(self, attempt: HeldAttempt) -> StartOrder | None:
        order, attempt.order = attempt.order, None
        if reason := attempt.claimed.stop_reason:
            self._reports.end_without_process(attempt, Status.STOPPED, reason)
        elif attempt.refusal:
            self._reports.end_without_process(attempt, Status.FAILED, attempt.refusal)
        return order

    def _order_for(self, attempt: HeldAttempt) -> StartOrder:
        job = attempt.job
        stored_as = {name: full_name(job.team, name) for name in job.secrets}
        secrets = {
            name: self._vault.unseal(key, attempt.sealed_secrets.get(key))
            for name, key in stored_as.items()
        }
        order = self._launcher.order(
            attempt.key,
            job,
            variables=variables_of(attempt, node=self._settings.node, run_url=self._run_url),
            secrets=secrets,
            state=attempt.claimed.state or {},
            inputs=attempt.passed.files,
            is_trusted=attempt.is_trusted,
        )
        note = note_on_unset_variables(attempt)
        return order._replace(first_note=note) if note else order

    def _supervisor_died(self) -> None:
        with self._lock:
            self._supervisor = None
            for attempt in self.running:
                self._reports.end_without_process(attempt, Status.LOST, reasons.SUPERVISOR_DIED)
        self._reports.on_free_slot()
