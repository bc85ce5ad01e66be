"""Starts keepers, and reads their folders. It needs no database, so it goes on in an outage."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from jobs.home import ATTEMPTS
from jobs.model.run import Status
from jobs.processes.keeper.folder import Assignment
from jobs.processes.keeper_process import Identity, KeeperProcess
from jobs.processes.keeper_reports import KeeperReports
from jobs.processes.protocol import StartOrder
from jobs.processes.supervisor.spawn import why_not_started
from jobs.rules import reasons
from jobs.service.held_attempts import HeldAttempt, HeldAttempts, State
from jobs.service.lease_terms import lease_grace
from jobs.service.report_taker import ReportTaker
from jobs.settings import Settings

_READ_SECONDS = 0.1


class _Followed(NamedTuple):
    keeper: KeeperProcess
    reports: KeeperReports


class KeeperFollower:
    def __init__(
        self, settings: Settings, held: HeldAttempts, reports: ReportTaker, wake: Callable[[], None]
    ) -> None:
        self._settings, self._held, self._reports, self._wake = settings, held, reports, wake
        self._followed: dict[HeldAttempt, _Followed] = {}

    def start(self, attempt: HeldAttempt, order: StartOrder) -> None:
        settings = self._settings
        identity = Identity(attempt.claimed.attempt_id, attempt.node_id, settings.node)
        grace = lease_grace(settings.survival, attempt.job.stop_grace)
        assignment = Assignment(order, settings.output_limit, attempt.lease_end or 0, grace)
        try:
            keeper = KeeperProcess.start(settings.home / ATTEMPTS, identity, assignment)
        except OSError as error:
            error.filename = error.filename or str(settings.home / ATTEMPTS)
            attempt.state = State.KEPT
            self._reports.take([why_not_started(order, error)])
        else:
            self.follow(attempt, keeper, KeeperReports(keeper.folder, attempt.key))

    def follow(self, attempt: HeldAttempt, keeper: KeeperProcess, reports: KeeperReports) -> None:
        self._followed[attempt] = _Followed(keeper, reports)
        attempt.state = State.KEPT
        self._wake()

    def stop(self, attempts: Iterable[HeldAttempt], *, at_once: bool = False) -> None:
        for attempt in attempts:
            if followed := self._followed.get(attempt):
                followed.keeper.stop(at_once=at_once)

    def step(self) -> float | None:
        followed = self._followed.copy()
        # All keepers hear from us first, in case reading a folder fails.
        is_there = {
            attempt: each.keeper.tell_lease(attempt.lease_end or 0)
            for attempt, each in followed.items()
            if attempt.state is State.KEPT
        }
        for attempt, keeper_is_there in is_there.items():
            self._reports.take(followed[attempt].reports.new(keeper_is_gone=not keeper_is_there))
            if not keeper_is_there and attempt.state is State.KEPT:
                self._reports.end_without_process(attempt, Status.LOST, reasons.KEEPER_DIED)
                self._reports.on_free_slot()
        self._remove_recorded()
        return _READ_SECONDS if self._followed else None

    def close(self) -> None:
        """Leave the keepers that are still at work to the next service."""
        self._remove_recorded()
        while self._followed:
            self._followed.popitem()[1].keeper.close()

    def _remove_recorded(self) -> None:
        for attempt in list(self._followed):
            if self._held.get(attempt.key) is None:
                keeper = self._followed.pop(attempt).keeper
                keeper.remove_folder()
                keeper.close()
