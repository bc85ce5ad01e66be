"""Where each step of a run stands in time. Positions and widths are percentages of the run."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from jobs.model.reports import Progress
from jobs.model.run import Run, RunStep
from jobs.rules.run_reports import progress_of_step

_THINNEST = 0.6


class Span(NamedTuple):
    x: float
    width: float


class StepRow(NamedTuple):
    step: RunStep
    tasks: int
    progress: Progress | None
    waited: Span | None
    """For a slot, a node or an approval."""
    ran: Span | None


def step_rows(run: Run, now: datetime) -> list[StepRow]:
    own = [step for step in run.steps if not step.kept_from]
    first = min((step.ready_at for step in own if step.ready_at), default=now)
    length = max((run.finished_at or now) - first, timedelta(milliseconds=1))

    tasks = Counter({each.task: each.step for each in run.attempts}.values())

    def span(start: datetime | None, end: datetime | None) -> Span | None:
        if start is None:
            return None
        x = min(max(100 * ((start - first) / length), 0), 100 - _THINNEST)
        return Span(x, min(max(100 * (((end or now) - start) / length), _THINNEST), 100 - x))

    return [
        StepRow(
            step,
            tasks[step.name],
            progress_of_step(run, step.name),
            None if step.kept_from else span(step.ready_at, step.started_at or step.finished_at),
            None if step.kept_from else span(step.started_at, step.finished_at),
        )
        for step in run.steps
    ]
