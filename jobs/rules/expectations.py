"""Compares the values of a run that succeeded with what its job expects."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from statistics import median
from typing import Any

from jobs.messages import Message, joined, message
from jobs.model.reports import ExpectedValue, numbers_in

UNEXPECTED_CODE = "unexpected_values"
RECENT_SUCCESSES = 10

_FEWEST_FOR_A_MEDIAN = 3
_MOST_MISSES = 5

Expectations = Mapping[str, ExpectedValue]


def why_unexpected(
    expected: Expectations, values: Mapping[str, Any], earlier: Sequence[Mapping[str, Any]]
) -> Message | None:
    """`earlier` has the values of the job's recent successes."""
    numbers, history = numbers_in(values), [numbers_in(each) for each in earlier]
    misses = [
        miss
        for name, wanted in expected.items()
        for miss in _misses(
            name, wanted, numbers.get(name), [each[name] for each in history if name in each]
        )
    ]
    if not misses:
        return None
    return message(
        "unexpected_values",
        "The run's values are not as expected. {misses}",
        misses=reduce(joined, misses[:_MOST_MISSES]),
    )


def is_unexpected(reason: Message | None) -> bool:
    return reason is not None and reason.code == UNEXPECTED_CODE


def _misses(
    name: str, wanted: ExpectedValue, value: float | None, earlier: Sequence[float]
) -> Iterator[Message]:
    if value is None:
        yield message("value_absent", "No number was reported for {name}.", name=name)
    elif wanted.at_least is not None and value < wanted.at_least:
        yield message(
            "value_too_low",
            "{name} is {value}, and should be at least {bound}.",
            name=name,
            value=_written(value),
            bound=_written(wanted.at_least),
        )
    elif wanted.at_most is not None and value > wanted.at_most:
        yield message(
            "value_too_high",
            "{name} is {value}, and should be at most {bound}.",
            name=name,
            value=_written(value),
            bound=_written(wanted.at_most),
        )
    elif wanted.drop and len(earlier) >= _FEWEST_FOR_A_MEDIAN:
        usual = median(earlier)
        if (usual - value) * 100 > abs(usual) * float(wanted.drop.removesuffix("%")):
            yield message(
                "value_dropped",
                "{name} is {value}, which is more than {drop} below the usual {usual}.",
                name=name,
                value=_written(value),
                drop=wanted.drop,
                usual=_written(usual),
            )


def _written(number: float) -> str:
    """A value is written as a script reports it, in any language."""
    return f"{number:.15g}"
