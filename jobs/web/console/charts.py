"""The geometry of the console's charts, in percent, for templates to draw as SVG."""

from collections.abc import Collection, Sequence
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
    is_unexpected: bool


class ValueChart(NamedTuple):
    name: str
    bars: list[ValueBar]
    column: float
    zero: float
    """The height at which the bars begin, which is above the bottom if some are negative."""
    median: float


def value_charts(newest_first: Sequence[Run], expected: Collection[str]) -> list[ValueChart]:
    """Return a chart for each number that the runs reported, those of the newest run first."""
    numbers = [(run, numbers_in(run.values)) for run in newest_first if run.started_at]
    names = dict.fromkeys(name for _, of_run in numbers for name in of_run)
    return [
        _value_chart(name, [(run, of_run.get(name)) for run, of_run in numbers[::-1]], expected)
        for name in names
    ]


def _value_chart(
    name: str, points: Sequence[tuple[Run, float | None]], expected: Collection[str]
) -> ValueChart:
    """A run with no such number leaves a gap, so that it has one place in all the charts."""
    values = [value for _, value in points if value is not None]
    top, bottom = max(*values, 0), min(*values, 0)
    span, column = (top - bottom) or 1, 100 / max(len(points), _FEWEST_COLUMNS)
    zero = 100 + 100 * (bottom / span)
    bars = []
    for nth, (run, value) in enumerate(points):
        if value is not None:
            height = max(100 * (abs(value) / span), _LOWEST_BAR)
            missed = name in expected and bool(run.reason and run.reason.code == UNEXPECTED_CODE)
            y = zero - height * (value >= 0)
            bars.append(ValueBar(run, value, nth * column, y, height, missed))
    return ValueChart(name, bars, column, zero, median(values))
