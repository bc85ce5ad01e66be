"""Lays out the hours before and after now, in percent of the timeline's width."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import NamedTuple

from jobs.model.forecast import Forecast
from jobs.model.overview import BusySpan
from jobs.model.run import FAILURES

MINUTE = timedelta(minutes=1)

_NARROWEST = 0.2
_LOWEST = 4


class Mark(NamedTuple):
    x: float
    width: float
    time: datetime
    status: str | None = None
    """The run's status, or None for a due time that is still to come."""
    run_id: int | None = None


class Column(NamedTuple):
    x: float
    width: float
    height: float
    minute: datetime
    runs: int


@dataclass(frozen=True)
class TimeAxis:
    now: datetime
    hours: int
    """How many hours are shown on each side of now."""

    @cached_property
    def since(self) -> datetime:
        return self.now - timedelta(hours=self.hours)

    @cached_property
    def until(self) -> datetime:
        return self.now + timedelta(hours=self.hours)

    def x(self, time: datetime) -> float:
        return round(min(max((time - self.since) / (self.until - self.since), 0), 1) * 100, 3)

    def ticks(self, zone: tzinfo) -> Iterator[tuple[float, str]]:
        """Yield the position and label of each tick, at round times in the viewer's zone."""
        step = 15 * self.hours
        time = self.since.astimezone(UTC).replace(second=0, microsecond=0)
        while (time := time + MINUTE) < self.until:
            local = time.astimezone(zone)
            if (60 * local.hour + local.minute) % step == 0:
                yield self.x(time), f"{local:%H:%M}"

    def columns(self, runs_by_minute: Mapping[datetime, int]) -> list[Column]:
        most = max(runs_by_minute.values(), default=1)
        return [
            Column(*self._extent(at, at + 0.8 * MINUTE), max(100 * runs / most, _LOWEST), at, runs)
            for at, runs in runs_by_minute.items()
        ]

    def job_marks(self, stretches: Iterable[BusySpan], forecast: Forecast) -> list[Mark]:
        """Return the marks of one job's row, failures last so that nothing is drawn over them."""
        usual = forecast.items[0].usual_seconds if forecast.items else None
        length = timedelta(seconds=usual or 0)
        marks = [
            Mark(*self._extent(each.minute, each.minute + length), each.minute)
            for each in forecast.minutes
        ]
        for each in sorted(stretches, key=lambda each: each.status in FAILURES):
            extent = self._extent(each.start, each.end)
            marks.append(Mark(*extent, each.start, each.status, each.last_run_id))
        return marks

    def _extent(self, start: datetime, end: datetime) -> tuple[float, float]:
        return self.x(start), round(max(self.x(end) - self.x(start), _NARROWEST), 3)
