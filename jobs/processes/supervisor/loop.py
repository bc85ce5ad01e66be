"""The supervisor's only thread, which takes orders, watches its children, and reports."""

import os
import resource
import selectors
import socket
import time
from collections import deque

from jobs.processes.framing import frame, unframe
from jobs.processes.protocol import (
    AheadOrders,
    Ended,
    Launch,
    Report,
    StartOrder,
    StopOrder,
)
from jobs.processes.supervisor.backlog import Backlog
from jobs.processes.supervisor.buffered_socket import BufferedSocket
from jobs.processes.supervisor.child import TICK_SECONDS, Child
from jobs.processes.supervisor.exits import watch_exits
from jobs.processes.supervisor.group_memory import MEMORY_SAMPLE_SECONDS, groups_past
from jobs.processes.supervisor.report_paths import ReportPaths
from jobs.processes.supervisor.spawn import why_not_started
from jobs.processes.supervisor.warm_queue import QUICK_CALL_SECONDS, WarmQueue

_IDLE_TICK_SECONDS = 10


class Supervisor:
    def __init__(self, service: socket.socket, *, output_cap: int, most_idle: int) -> None:
        self._output_cap, self._most_idle = output_cap, most_idle
        self._selector = selectors.DefaultSelector()
        self._service = BufferedSocket(service, self._selector, self._take_orders)
        self._reports: list[Report] = []
        self._children: dict[int, Child] = {}
        self._with_open_output: list[Child] = []
        self._idle: dict[Launch, list[Child]] = {}
        # A quick warm call must not wait behind slow spawns, so each kind has its own queue.
        self._cold_queue: deque[StartOrder] = deque()
        self._warm_queue = WarmQueue(self._start)
        self._backlog = Backlog()
        self._under_way = 0
        """The orders that have a slot: those that run, and those in the two queues."""
        self._report_paths = ReportPaths()
        watch_exits(self._selector, self._exited)

    def run(self) -> None:
        try:
            self._serve()
        finally:
            for child in self._children.values():
                child.destroy()
            self._report_paths.close()

    def _serve(self) -> None:
        tick_at = sample_at = 0.0
        while self._service.open:
            for key, _ in self._selector.select(self._longest_wait()):
                key.data()
            # Each turn of the loop spawns only one process, so that ended ones are reported in
            # between.
            if self._cold_queue:
                self._start(self._cold_queue.popleft())
            now = time.monotonic()
            self._warm_queue.start_all_if_slow(now)
            if now >= tick_at:
                tick_at = now + TICK_SECONDS
                for child in list(self._children.values()):
                    # While the service is not reading, output waits where it is capped.
                    child.tick(now, may_flush=not self._service.unsent)
                    self._forget_if_gone(child)
                self._reports += self._backlog.give_back_overdue(now)
            if now >= sample_at:
                sample_at = now + MEMORY_SAMPLE_SECONDS
                self._enforce_memory_limits()
            # Reports wait for the last warm call, so that the service refills all the slots at
            # once.
            if not self._warm_queue.waiting:
                self._fill_free_slots(now)
                self._send_reports()

    def _fill_free_slots(self, now: float) -> None:
        if self._backlog:
            for order in self._backlog.take(self._under_way, now):
                self._queue(order)
            self._warm_queue.start_next()

    def _enforce_memory_limits(self) -> None:
        limits = {
            group: limit
            for group, child in self._children.items()
            if child.attempt and (limit := child.attempt.order.memory_limit)
        }
        for group, used in groups_past(limits).items() if limits else ():
            self._children[group].end_for_its_memory(used)

    def _longest_wait(self) -> float:
        if self._cold_queue:
            return 0
        if self._warm_queue.waiting:
            return QUICK_CALL_SECONDS
        busy = any(child.attempt or not child.reusable for child in self._children.values())
        return TICK_SECONDS if busy or self._backlog else _IDLE_TICK_SECONDS

    def _take_orders(self) -> None:
        for order in unframe(self._service.received):
            if isinstance(order, StopOrder):
                self._stop(order)
            elif isinstance(order, AheadOrders):
                self._backlog.add(order, time.monotonic())
            else:
                self._queue(order)
        self._warm_queue.start_next()

    def _queue(self, order: StartOrder) -> None:
        self._under_way += 1
        if order.warm:
            self._warm_queue.add(order)
        else:
            self._cold_queue.append(order)

    def _report(self, report: Report) -> None:
        self._under_way -= type(report) is Ended
        self._reports.append(report)

    def _stop(self, order: StopOrder) -> None:
        self._reports += self._backlog.give_back(order.order_id)
        # The attempt may still be waiting in a queue, and only a started one can be stopped.
        self._warm_queue.start_all()
        while self._cold_queue:
            self._start(self._cold_queue.popleft())
        for child in self._children.values():
            if child.attempt and child.attempt.order.order_id == order.order_id:
                child.stop(at_once=order.at_once)

    def _start(self, order: StartOrder) -> None:
        if order.warm and (child := self._take_idle(order.launch)):
            try:
                child.take_call(order)
                return
            except OSError:  # A new process gets new files, or says why it cannot.
                child.stop()
        try:
            child = Child(
                order,
                self._selector,
                self._report,
                self._on_idle,
                self._output_cap,
                self._report_paths,
            )
        except (OSError, ValueError) as error:
            self._under_way -= 1
            self._reports.append(why_not_started(order, error))
            return
        self._children[child.pid] = child
        # The report goes out at once: if the supervisor is killed, the service needs the group's id
        # to end the group.
        self._send_reports()

    def _take_idle(self, launch: Launch) -> Child | None:
        idle = self._idle.get(launch, [])
        while idle:
            if (child := idle.pop()).reusable:
                return child
        return None

    def _on_idle(self, child: Child) -> None:
        self._idle.setdefault(child.launch, []).append(child)
        if len(self._children) > 2 * self._most_idle:
            idle = (each for each in self._children.values() if each.reusable and not each.attempt)
            next(idle).stop()
        self._warm_queue.start_next()

    def _exited(self, pid: int, status: int, usage: resource.struct_rusage) -> None:
        if child := self._children.get(pid):
            child.exited(status, usage)
            self._forget_if_gone(child)

    def _forget_if_gone(self, child: Child) -> None:
        if child.gone:
            del self._children[child.pid]
            self._keep_output_open(child)
            if idle := [each for each in self._idle.pop(child.launch, []) if each is not child]:
                self._idle[child.launch] = idle

    def _keep_output_open(self, child: Child) -> None:
        """Let kept children go on writing, but close the oldest pipe if there are too many."""
        if child.output_open:
            self._with_open_output = [
                *(each for each in self._with_open_output if each.output_open),
                child,
            ]
            if len(self._with_open_output) > resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4:
                self._with_open_output.pop(0).close_output()

    def _send_reports(self) -> None:
        if self._reports:
            self._service.send(frame(self._reports))
            self._reports.clear()


def main(service: str, output_cap: str, most_idle: str) -> None:
    os.set_inheritable(int(service), False)
    connection = socket.socket(fileno=int(service))
    Supervisor(connection, output_cap=int(output_cap), most_idle=int(most_idle)).run()
