"""A run's progress and values, from those of its attempts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jobs.model.reports import Progress
from jobs.model.run import Run
from jobs.rules.step_state import Steps
from jobs.rules.workflow import read_workflow


def values_of_run(oldest_first: Iterable[tuple[int, Mapping[str, Any] | None]]) -> dict[str, Any]:
    """Take each attempt's task and values. The last attempt of a task speaks for it."""
    last = dict(oldest_first)
    return {name: value for task in sorted(last) for name, value in (last[task] or {}).items()}


def values_of_workflow(stored: str, steps: Steps) -> dict[str, Any]:
    """Where names repeat, the later step counts."""
    workflow = read_workflow(stored)
    names = [each.name for each in workflow.steps if each.name in steps] if workflow else []
    return values_of_run(enumerate(steps[name].reported_values for name in names))


def progress_of_tasks(tasks: Sequence[Progress]) -> Progress | None:
    if len(tasks) < 2:
        return next(iter(tasks), None)
    totals = [each.total for each in tasks if each.total]
    return Progress(
        done=sum(each.done for each in tasks),
        total=sum(totals) if len(totals) == len(tasks) else None,
        ends_at=max((each.ends_at for each in tasks if each.ends_at), default=None),
    )


def progress_of_step(run: Run, name: str) -> Progress | None:
    """A step with several tasks has come as far as the number of those that have ended."""
    latest = list({each.task: each for each in run.attempts if each.step == name}.values())
    done = sum(1 for each in latest if each.finished_at)
    if done == len(latest):
        return None
    return Progress(done=done, total=len(latest)) if len(latest) > 1 else latest[0].progress
