"""How the values of earlier steps, or of a parent run, reach a script: as data, never as code."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jobs.messages import excerpt
from jobs.model import limits
from jobs.model.step_graph import as_variable, steps_before
from jobs.rules.run_inputs import Parent
from jobs.rules.step_state import Steps
from jobs.rules.workflow import StepRules

# Linux takes 128 KiB in one variable, and macOS 1 MiB in all of them.
_MOST_VARIABLE_BYTES = 4 * limits.VALUE_BYTES
_OURS = ("JOB_REPORT", "JOB_INPUTS", "JOB_ITEM", "JOBCLOCK_")

Values = Mapping[str, Mapping[str, Any]]
"""The values of several steps, by their names."""


class Passed(NamedTuple):
    variables: Mapping[str, str] = {}
    left_out: Sequence[str] = ()
    """These variables are not set: too large, with a NUL, or given by two values."""
    files: Mapping[str, str] = {}
    """The text of the file that each of these variables names."""
    items: Sequence[Any] | None = None
    """The list of a step with `for_each`."""

    def over(self, other: "Passed") -> "Passed":
        return self._replace(
            variables={**other.variables, **self.variables},
            left_out=[*other.left_out, *self.left_out],
            files={**other.files, **self.files},
        )


NOTHING = Passed()


def passed_to_step(rules: Sequence[StepRules], steps: Steps, name: str) -> Passed | None:
    """Return None if what the step should get cannot be read."""
    step = next((each for each in rules if each.name == name), None)
    if step is None:
        return None
    before, values = steps_before(rules)[name], {}
    for each in rules:
        if each.name in before:
            reported = steps[each.name].reported_values if each.name in steps else False
            if not isinstance(reported, dict | None):
                return None
            values[each.name] = reported or {}
    items = None
    if step.for_each:
        items = values.get(step.for_each[0], {}).get(step.for_each[1])
        if not isinstance(items, list):
            return None
    return _as_variables(values)._replace(
        files={"JOB_INPUTS": json.dumps(values, ensure_ascii=False)}, items=items
    )


def passed_by_parent(parent: Parent) -> Passed:
    passed = _as_variables({"parent": parent["values"]})
    about = {"JOB_PARENT_RUN_ID": str(parent["run_id"]), "JOB_PARENT_DUE_AT": parent["due_at"]}
    return passed._replace(variables={**passed.variables, **about})


def item_of(rules: StepRules, steps: Steps, index: int) -> str | None:
    """Return the beginning of what `for_each` gave one of a step's tasks."""
    if not rules.for_each or rules.for_each[0] not in steps:
        return None
    source, name = rules.for_each
    items = (steps[source].reported_values or {}).get(name)
    is_there = isinstance(items, list) and 0 <= index < len(items)
    return excerpt(as_text(items[index])) if items and is_there else None


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _as_variables(values: Values) -> Passed:
    texts: dict[str, set[str]] = {}
    for step, reported in values.items():
        for name, value in reported.items():
            if (prefix := as_variable(step)) and (suffix := as_variable(name)):
                texts.setdefault(f"{prefix}_{suffix}", set()).add(as_text(value))
    variables, left_out, room = {}, [], _MOST_VARIABLE_BYTES
    # The short ones go first, so that a long list cannot crowd out a file's name.
    for name, (text, *others) in sorted(texts.items(), key=lambda each: max(map(len, each[1]))):
        size = len(name) + len(text.encode())
        fits = size <= min(room, limits.VALUE_BYTES) and "\0" not in text
        if fits and not others and not name.startswith(_OURS):
            variables[name], room = text, room - size
        else:
            left_out.append(name)
    return Passed(variables, sorted(left_out))
