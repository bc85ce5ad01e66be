"""The geometry of the console's charts, in percent, for templates to draw as SVG."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import median
from typing import NamedTuple

from jobs.model.run import Run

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
