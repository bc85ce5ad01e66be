"""A run's progress and values, from those of its attempts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jobs.model.reports import Progress


def values_of_run(oldest_first: Iterable[tuple[int, Mapping[str, Any] | None]]) -> dict[str, Any]:
    """Take each attempt's task and values. The last attempt of a task speaks for it."""
    last = dict(oldest_first)
    return {name: value for task in sorted(last) for name, value in (last[task] or {}).items()}


def progress_of_tasks(tasks: Sequence[Progress]) -> Progress | None:
    if len(tasks) < 2:
        return next(iter(tasks), None)
    totals = [each.total for each in tasks if each.total]
    return Progress(
        done=sum(each.done for each in tasks),
        total=sum(totals) if len(totals) == len(tasks) else None,
        ends_at=max((each.ends_at for each in tasks if each.ends_at), default=None),
    )
