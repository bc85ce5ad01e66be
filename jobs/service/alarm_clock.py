"""The alarm clock: APScheduler's in-memory scheduler, used only to wake duties."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler


class AlarmClock:
    def __init__(self) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            # This executor calls on the scheduler's own thread, and a wake-up only sets an event.
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        if self._scheduler.running:
            # This waits for an alarm that is ringing, whose removal would fail after the shutdown.
            self._scheduler.remove_all_jobs()
            self._scheduler.shutdown(wait=False)

    def ring_in(self, delay: timedelta, wake: Callable[[], None]) -> None:
        """Set the one alarm, in place of the one that was set before."""
        when = datetime.now(UTC) + delay
        self._scheduler.add_job(wake, "date", run_date=when, id="next", replace_existing=True)

    def ring_every(self, interval: timedelta, wake: Callable[[], None]) -> None:
        self._scheduler.add_job(wake, "interval", seconds=interval.total_seconds())
