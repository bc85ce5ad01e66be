"""A keeper's only thread, which watches one script and takes the orders of whatever service."""

import os
import resource
import selectors
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from jobs.processes.keeper.folder import KILL, LEASE, STOP, Assignment
from jobs.processes.keeper.watchdog import Watchdog
from jobs.processes.keeper.writing import FolderWriter
from jobs.processes.supervisor.child import TICK_SECONDS, Child
from jobs.processes.supervisor.exits import watch_exits
from jobs.processes.supervisor.group_memory import MEMORY_SAMPLE_SECONDS, groups_past
from jobs.processes.supervisor.report_paths import ReportPaths
from jobs.processes.supervisor.spawn import why_not_started

# This is well below the 6 seconds that other nodes wait after an outage before they rescue.
_SILENCE_SECONDS = 2
_WAIT_FOR_ROOM_SECONDS = 5
_PIPE_BYTES = 1024 * 1024


class Keeper:
    def __init__(self, assignment: Assignment, folder: Path, orders: int) -> None:
        self._order, self._orders = assignment.order, orders
        self._output_cap = assignment.output_cap
        self._lease_end, self._lease_grace = assignment.lease_end, assignment.lease_grace
        self._heard_at = time.monotonic()
        self._lease_ended = False
        self._files = FolderWriter(folder, output_cap=self._output_cap, secrets=self._order.secrets)
        self._selector = selectors.DefaultSelector()
        self._child: Child | None = None

    def run(self) -> None:
        watch_exits(self._selector, self._exited)
        with closing(ReportPaths()) as paths:
            try:
                watchdog = Watchdog(self._orders)
                child = self._child = Child(
                    self._order,
                    self._selector,
                    self._files.add,
                    lambda _: None,
                    self._output_cap,
                    paths,
                )
            except (OSError, ValueError) as error:
                self._files.add(why_not_started(self._order, error))
                self._files.write_result(lease_ended=False)
                return
            watchdog.watch(child.pid)
            self._watch(child)
        watchdog.dismiss()
        self._finish()
        while self._order.keep_children and child.output_open:  # They would get SIGPIPE without us.
            self._wait(None)

    def _watch(self, child: Child) -> None:
        self._selector.register(self._orders, selectors.EVENT_READ, lambda: self._obey(child))
        tick_at = sample_at = 0.0
        while not child.gone:
            if (now := time.monotonic()) >= tick_at:
                tick_at = now + TICK_SECONDS
                self._enforce_lease(child, now)
                # While the disk is full, output waits where it is capped.
                child.tick(now, may_flush=not self._files.output.unwritten)
                self._files.write()
            if (limit := self._order.memory_limit) and now >= sample_at:
                sample_at = now + MEMORY_SAMPLE_SECONDS
                for used in groups_past({child.pid: limit}).values():
                    child.end_for_its_memory(used)
            self._wait(0 if child.gone else TICK_SECONDS)
        self._selector.unregister(self._orders)

    def _enforce_lease(self, child: Child, now: float) -> None:
        """A service that is there but has no database cannot renew the lease, and kills nothing."""
        is_alone = now > self._heard_at + _SILENCE_SECONDS
        if is_alone and now >= self._lease_end - self._lease_grace and not child.gone:
            self._lease_ended |= child.reusable
            child.stop(at_once=now >= self._lease_end)

    def _obey(self, child: Child) -> None:
        # Each order is written at once, and this read empties the pipe, so no line is cut.
        with suppress(BlockingIOError):
            for line in os.read(self._orders, _PIPE_BYTES).decode().splitlines():
                word, _, argument = line.partition(" ")
                if word == LEASE:
                    self._heard_at = time.monotonic()
                    self._lease_end = max(self._lease_end, float(argument))
                elif word in (STOP, KILL) and not child.gone:
                    child.stop(at_once=word == KILL)

    def _exited(self, pid: int, status: int, usage: resource.struct_rusage) -> None:
        if self._child and pid == self._child.pid and not self._child.gone:
            self._child.exited(status, usage)

    def _finish(self) -> None:
        give_up_at = time.monotonic() + _WAIT_FOR_ROOM_SECONDS
        self._files.write()
        while self._files.output.unwritten and time.monotonic() < give_up_at:
            self._wait(TICK_SECONDS)
            self._files.write()
        self._files.write_result(lease_ended=self._lease_ended)
        os.close(self._orders)

    def _wait(self, seconds: float | None) -> None:
        for key, _ in self._selector.select(seconds):
            key.data()


def main(folder: str, orders: str) -> None:
    os.set_inheritable(int(orders), False)
    Keeper(Assignment.decode(sys.stdin.buffer.read()), Path(folder), int(orders)).run()
