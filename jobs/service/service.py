"""Starts a node's duties, wakes them when there is work, and ends them in the right order."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta

from jobs.errors import UnavailableError
from jobs.log import log
from jobs.messages import Message
from jobs.model.node import Node, NodeState
from jobs.rules.events import CommitsLost, Event, Signal
from jobs.service.alarm_clock import AlarmClock
from jobs.service.boot import boot_id
from jobs.service.duties.adopt import Adopter
from jobs.service.duties.allow_together import TogetherAllower
from jobs.service.duties.await_pings import PingWaiter
from jobs.service.duties.backfill import Backfiller
from jobs.service.duties.check_jobs import JobChecker
from jobs.service.duties.check_lateness import LatenessChecker
from jobs.service.duties.dispatch import Dispatcher
from jobs.service.duties.follow_keepers import KeeperFollower
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.duties.ping import Pinger
from jobs.service.duties.plan import Planner
from jobs.service.duties.prune import Pruner
from jobs.service.duties.queue_calls import CallQueuer
from jobs.service.duties.record import Recorder
from jobs.service.duties.rescue import Rescuer
from jobs.service.duties.send_alerts import AlertSender
from jobs.service.duties.stop import Stopper
from jobs.service.duties.time_out_runs import RunTimer
from jobs.service.executor import Executor
from jobs.service.held_attempts import HeldAttempts, State
from jobs.service.log_events import log_event
from jobs.service.loop import Loop
from jobs.service.report_taker import ReportTaker
from jobs.settings import Settings
from jobs.store.catalog.secrets import Vault
from jobs.store.db.listener import Listener
from jobs.store.queue import leases, rescue
from jobs.store.queue.plan import plan_start_jobs
from jobs.store.store import Store

_HOURLY = timedelta(hours=1)
_STEP_SECONDS = 10
_LAST_SEND_SECONDS = 5  # This is less than an alert's lease, after which another node sends it.


class Service:
    def __init__(self, store: Store, settings: Settings, vault: Vault, run_url: str | None) -> None:
        """Join the cluster. Nothing runs until `start`."""
        self._store, self._settings = store, settings
        store.subscribe(log_event)
        store.watch_for_lost_commits()
        if store.file:  # SQLite serves one node, so any other that it lists is dead.
            with store.write() as tx:
                rescue.give_up_all_nodes(tx)
                rescue.lose_orphaned_attempts(tx)

        self._alarm = AlarmClock()
        self._listener = Listener(store)
        self._held = HeldAttempts()
        self._recorder = Recorder(
            store, self._held, self._waker("record"), output_cap=settings.output_limit
        )
        reports = ReportTaker(store, self._held, self._recorder, self._waker("dispatch"))
        self._keepers = KeeperFollower(settings, self._held, reports, self._waker("follow_keepers"))
        self._executor = Executor(
            settings, vault, self._held, reports, self._keepers, run_url=run_url
        )
        # Busy duties must not be able to keep the heartbeat from a connection.
        self._heartbeat_store = store.with_own_connection()
        self._heartbeat = Heartbeat(
            self._heartbeat_store, settings, lambda node: self._executor.work_as(node.id)
        )
        self._dispatcher = Dispatcher(store, settings, self._heartbeat, self._held, self._executor)
        self._adopter = Adopter(store, settings, self._heartbeat, self._held, self._keepers)
        self._alert_sender = AlertSender(
            store, vault, self._waker("send_alerts"), run_url=run_url, poll=settings.poll_interval
        )
        self._loops = {loop.name: loop for loop in self._duties()}

    @property
    def node(self) -> Node:
        return self._heartbeat.node

    def trouble(self) -> dict[str, Message]:
        """Say, for each duty whose last step failed, why it did."""
        return {name: trouble for name, loop in self._loops.items() if (trouble := loop.trouble)}

    def start(self) -> None:
        self._executor.work_as(self.node.id)
        self._adopter.step()
        with self._store.write() as tx:
            if self._store.file:  # What has no folder here cannot be running anywhere else.
                leases.end_all_but_those_of(tx, self.node.id)
                rescue.lose_orphaned_attempts(tx)
            plan_start_jobs(tx, self.node, boot_id())
        self._store.subscribe(self._wake)
        self._alarm.start()
        for loop in self._loops.values():
            if loop.woken_every:
                self._alarm.ring_every(loop.woken_every, loop.wake)
            loop.start()

    def stop(self, hurry: threading.Event) -> None:
        """Stop claiming, let attempts finish within the grace, and end the rest as lost.

        Attempts that have a keeper go on.
        """
        grace = self._settings.shutdown_grace.total_seconds()
        _stop_loops([loop for loop in self._loops.values() if not loop.runs_while_draining])
        self._alarm.stop()
        with suppress(UnavailableError):  # Without the database, other nodes will rescue.
            self._heartbeat.set_state(NodeState.DRAINING)
            _wait_until(lambda: not self._executor.has_backlog, _STEP_SECONDS)
            self._dispatcher.free_reserved_slots()
        if running := self._executor.running:
            log.info("service.draining", attempts=len(running), seconds=grace)
        _wait_until(lambda: hurry.is_set() or not self._executor.running, grace)
        hurry.clear()
        self._executor.shut_down()
        _wait_until(lambda: hurry.is_set() or not self._executor.running, float("inf"))
        self._executor.close()
        _wait_until(lambda: not self._held.in_state(State.ENDED), _STEP_SECONDS)
        _stop_loops(list(self._loops.values()))
        if kept := self._executor.kept:
            log.info("service.leaving", attempts=len(kept))
        self._keepers.close()
        with suppress(UnavailableError):
            self._heartbeat.set_state(NodeState.STOPPED)
            _wait_until(lambda: not self._alert_sender.is_sending(), _LAST_SEND_SECONDS)
            self._alert_sender.finish()
        self._listener.close()
        self._heartbeat_store.close()

    def _duties(self) -> list[Loop]:
        """A new duty needs one entry here."""
        store, settings, heartbeat = self._store, self._settings, self._heartbeat
        poll = settings.poll_interval

        def set_alarm(delay: timedelta) -> None:
            self._alarm.ring_in(delay, self._waker("plan"))

        loops = [
            Loop("heartbeat", heartbeat, runs_while_draining=True),
            Loop("record", self._recorder, runs_while_draining=True),
            Loop("dispatch", self._dispatcher, [Signal.QUEUE, Signal.STOPS, Signal.TOGETHER]),
            Loop("plan", Planner(store, settings, self._dispatcher, set_alarm), [Signal.SCHEDULES]),
            Loop(
                "stop",
                Stopper(store, heartbeat, self._executor, poll=poll),
                [Signal.STOPS],
                runs_while_draining=True,
            ),
            Loop("follow_keepers", self._keepers, runs_while_draining=True),
            Loop("adopt", self._adopter, runs_while_draining=True),
            Loop("allow_together", TogetherAllower(store, poll=poll), [Signal.TOGETHER]),
            Loop("time_out_runs", RunTimer(store, poll=poll), [Signal.RUN_TIMEOUTS]),
            Loop("await_pings", PingWaiter(store, settings), [Signal.PINGS]),
            Loop("rescue", Rescuer(store, heartbeat)),
            Loop("prune", Pruner(store, retention=settings.retention), woken_every=_HOURLY),
            Loop("backfill", Backfiller(store, poll=poll), [Signal.BACKFILLS]),
            Loop(
                "queue_calls",
                CallQueuer(store, self._waker("queue_calls"), poll=poll),
                [Signal.CALLS, Signal.SCHEDULES],
            ),
            Loop("check_lateness", LatenessChecker(store, poll=poll), runs_while_draining=True),
            Loop("check_jobs", JobChecker(store, self._executor.in_a_burst), woken_every=_HOURLY),
            Loop("send_alerts", self._alert_sender, [Signal.ALERTS], runs_while_draining=True),
            Loop("listen", self._listener, runs_while_draining=True),
        ]
        if url := settings.ping_url:
            pinger = Pinger(
                store,
                url.get_secret_value(),
                lambda: not self.trouble(),
                every=settings.ping_interval,
            )
            loops.append(Loop("ping", pinger, runs_while_draining=True))
        return loops

    def _waker(self, duty: str) -> Callable[[], None]:
        return lambda: self._loops[duty].wake()

    def _wake(self, event: Event) -> None:
        if isinstance(event, Signal):
            for loop in self._loops.values():
                if event in loop.woken_by:
                    loop.wake()
        elif isinstance(event, CommitsLost):
            self._loops["heartbeat"].wake()


def _stop_loops(loops: Sequence[Loop]) -> None:
    for loop in loops:
        loop.stop()
    for loop in loops:
        loop.join(_STEP_SECONDS)


def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
