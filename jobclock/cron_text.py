"""Writes a set of values as one field of a cron expression."""

from collections.abc import Sequence
from itertools import groupby

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def write_field(values: set[int], low: int, high: int) -> str:
    for step in range(1, (high - low) // 2 + 1):
        if values == set(range(low, high + 1, step)):
            return "*" if step == 1 else f"*/{step}"
    return _runs(values, [str(value) for value in range(high + 1)])


def write_weekdays(days: set[int]) -> str:
    """Monday is 0. The names leave no doubt about that."""
    return _runs(days, _WEEKDAYS) if len(days) < len(_WEEKDAYS) else "*"


def _runs(values: set[int], names: Sequence[str]) -> str:
    """Write 1, 2, 3 and 5 as `1-3,5`."""
    neighbours = groupby(enumerate(sorted(values)), lambda pair: pair[1] - pair[0])
    runs = ([names[value] for _, value in run] for _, run in neighbours)
    return ",".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
