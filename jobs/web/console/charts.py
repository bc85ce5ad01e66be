"""The geometry of the console's charts, in percent, for templates to draw as SVG."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import median
from typing import NamedTuple

from jobs.model.reports import numbers_in
from jobs.model.run import Run
from jobs.rules.expectations import UNEXPECTED_CODE

_FEWEST_COLUMNS = 30
_LOWEST_BAR = 3


class Bar(NamedTuple):
    run: Run
    duration: timedelta
    x: float
    height: float


class DurationChart(NamedTuple):
    bars: list[Bar]
    column: float
    longest: timedelta
    median: timedelta


def duration_chart(newest_first: Sequence[Run]) -> DurationChart | None:
    timed = [
        (run, run.finished_at - run.started_at)
        for run in reversed(newest_first)
        if run.started_at and run.finished_at
    ]
    if not timed:
        return None
    seconds = [duration.total_seconds() for _, duration in timed]
    top, column = max(*seconds, 0.001), 100 / max(len(timed), _FEWEST_COLUMNS)
    bars = [
        Bar(run, duration, nth * column, max(100 * seconds[nth] / top, _LOWEST_BAR))
        for nth, (run, duration) in enumerate(timed)
    ]
    return DurationChart(bars, column, timedelta(seconds=top), timedelta(seconds=median(seconds)))


class ValueBar(NamedTuple):
    run: Run
    value: float
    x: float
    y: float
    height: float

    @property
    def is_unexpected(self) -> bool:
        return self.run.reason is not None and self.run.reason.code == UNEXPECTED_CODE


class ValueChart(NamedTuple):
    name: str
    bars: list[ValueBar]
    column: float
    zero: float
    """The height at which the bars begin, which is above the bottom if some are negative."""
    median: float


def value_charts(newest_first: Sequence[Run]) -> list[ValueChart]:
    """Return a chart for each number that the runs reported, those of the newest run first."""
    series: dict[str, list[tuple[Run, float]]] = {}
    for run in newest_first:
        for name, value in numbers_in(run.values).items():
            series.setdefault(name, []).append((run, value))
    return [_value_chart(name, points[::-1]) for name, points in series.items()]


def _value_chart(name: str, points: Sequence[tuple[Run, float]]) -> ValueChart:
    values = [value for _, value in points]
    top, bottom = max(*values, 0), min(*values, 0)
    span, column = (top - bottom) or 1, 100 / max(len(points), _FEWEST_COLUMNS)
    zero = 100 + 100 * (bottom / span)
    bars = []
    for nth, (run, value) in enumerate(points):
        height = max(100 * (abs(value) / span), _LOWEST_BAR)
        bars.append(ValueBar(run, value, nth * column, zero - height * (value >= 0), height))
    return ValueChart(name, bars, column, zero, median(values))
