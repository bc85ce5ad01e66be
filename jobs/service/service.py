"""Starts a node's duties, routes signals to them, and winds them down in order."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from jobs.errors import UnavailableError
from jobs.log import log
from jobs.messages import Message
from jobs.model.node import Node, NodeState
from jobs.rules.events import CommitsLost, Event, Signal
from jobs.service.alarm_clock import AlarmClock
from jobs.service.boot import boot_id
from jobs.service.duties.allow_together import Admitter
from jobs.service.duties.backfill import Backfiller
from jobs.service.duties.check_jobs import JobChecker
from jobs.service.duties.check_lateness import Lookout
from jobs.service.duties.dispatch import Dispatcher
from jobs.service.duties.heartbeat import Heartbeat
from jobs.service.duties.ping import Pinger
from jobs.service.duties.plan import Planner
from jobs.service.duties.prune import Pruner
from jobs.service.duties.record import Recorder
from jobs.service.duties.rescue import Rescuer
from jobs.service.duties.send_alerts import Courier
from jobs.service.duties.stop import Stopper
from jobs.service.executor import Executor
from jobs.service.log_events import narrate
from jobs.service.loop import Duty, Loop
from jobs.settings import Settings
from jobs.store import store as aftermath
from jobs.store.catalog.secrets import Vault
from jobs.store.db.database import Database
from jobs.store.db.listener import Listener
from jobs.store.queue import plan as planning
from jobs.store.queue import rescue

_UPKEEP_INTERVAL = timedelta(hours=1)
_LAST_SEND_SECONDS = 5  # Less than an alert's lease, after which another node would send it.
_STEP_SECONDS = 10
_WOKEN_BY = {
    Signal.SCHEDULES: ["plan"],
    Signal.QUEUE: ["dispatch"],
    Signal.STOPS: ["stop", "dispatch"],
    Signal.GANGS: ["admit", "dispatch"],
    Signal.ALERTS: ["deliver"],
    Signal.BACKFILLS: ["backfill"],
}


class Service:
    def __init__(self, database: Database, settings: Settings, vault: Vault) -> None:
        """Joins the cluster. Nothing runs until `start`."""
        self._database, self._settings, self._vault = database, settings, vault
        self._loops: dict[str, Loop] = {}
        self._alarm = AlarmClock()
        self._courier: Courier | None = None
        self._listener = Listener(database)
        database.subscribe(narrate)
        database.watch_for_lost_commits()
        aftermath.attend(database)
        if database.file:
            with database.write() as tx:
                rescue.give_up_all_nodes(tx)
                rescue.lose_orphaned_attempts(tx)

        self._recorder = Recorder(
            database, self._loop("record").wake, output_cap=settings.output_limit
        )
        self.executor = Executor(
            database, settings, vault, self._recorder, self._loop("dispatch").wake
        )
        self._lifeline = database.reserved()
        self._heartbeat = Heartbeat(
            self._lifeline, settings, lambda node: self.executor.work_for(node.id)
        )
        self._dispatcher = Dispatcher(
            database, settings, self._heartbeat, self.executor, self._recorder
        )

    @property
    def node(self) -> Node:
        return self._heartbeat.node

    def trouble(self) -> dict[str, Message]:
        """By duty, why its last step failed."""
        return {name: trouble for name, loop in self._loops.items() if (trouble := loop.trouble)}

    def start(self) -> None:
        database, poll = self._database, self._settings.poll_interval
        self.executor.work_for(self.node.id)
        with database.write() as tx:
            planning.plan_start_jobs(tx, self.node, boot_id())
        wake_planner = self._loop("plan").wake
        self._courier = Courier(
            database,
            self._vault,
            self._loop("deliver").wake,
            run_url=self.executor.run_url,
            poll=poll,
        )
        duties: dict[str, Duty] = {
            "heartbeat": self._heartbeat,
            "record": self._recorder,
            "dispatch": self._dispatcher,
            "plan": Planner(
                database, lambda delay: self._alarm.ring_in(delay, wake_planner), poll=poll
            ),
            "stop": Stopper(database, self._heartbeat, self.executor, poll=poll),
            "admit": Admitter(database, poll=poll),
            "rescue": Rescuer(database, self._heartbeat),
            "prune": Pruner(database, retention=self._settings.retention),
            "backfill": Backfiller(database, poll=poll),
            "lookout": Lookout(database, poll=poll),
            "check_jobs": JobChecker(database),
            "deliver": self._courier,
            "listen": self._listener,
        }
        if url := self._settings.ping_url:
            duties["ping"] = Pinger(
                database,
                url.get_secret_value(),
                lambda: not self.trouble(),
                every=self._settings.ping_interval,
            )
        loops = {self._loop(name): duty for name, duty in duties.items()}
        database.subscribe(self._wake)
        self._alarm.start()
        for name in ("prune", "check_jobs"):
            self._alarm.ring_every(_UPKEEP_INTERVAL, self._loop(name).wake)
        for loop, duty in loops.items():
            loop.start(duty)

    def stop(self, hurry: threading.Event) -> None:
        """Stop claiming, let attempts finish within the grace, and end the rest as lost."""
        grace = self._settings.shutdown_grace.total_seconds()
        self._stop_loops("plan", "dispatch", "admit", "rescue", "prune", "backfill")
        self._alarm.stop()
        with suppress(UnavailableError):  # Without the database, other nodes will rescue.
            self._heartbeat.set_state(NodeState.DRAINING)
            self._dispatcher.give_back_seats()
        if self.executor.busy:
            log.info("service.draining", attempts=self.executor.busy, seconds=grace)
        _wait_until(lambda: hurry.is_set() or not self.executor.busy, grace)
        hurry.clear()
        self.executor.shut_down()
        _wait_until(lambda: hurry.is_set() or not self.executor.busy, float("inf"))
        self.executor.close()
        _wait_until(lambda: not self._recorder.unrecorded(), _STEP_SECONDS)
        self._stop_loops(*self._loops)
        with suppress(UnavailableError):
            self._heartbeat.set_state(NodeState.STOPPED)
            if courier := self._courier:
                _wait_until(lambda: not courier.is_sending(), _LAST_SEND_SECONDS)
                courier.finish()
        self._listener.close()
        self._lifeline.close()

    def _loop(self, name: str) -> Loop:
        return self._loops.setdefault(name, Loop(name))

    def _wake(self, event: Event) -> None:
        if isinstance(event, Signal):
            for name in _WOKEN_BY[event]:
                self._loops[name].wake()
        elif isinstance(event, CommitsLost):
            self._loops["heartbeat"].wake()

    def _stop_loops(self, *names: str) -> None:
        for name in names:
            self._loop(name).stop()
        for name in names:
            self._loop(name).join(_STEP_SECONDS)


def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
