"""How the steps of a workflow depend on each other, and what can be wrong with that."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from typing import Protocol, TypeVar

from jobs.errors import Problem
from jobs.messages import Message, excerpt, joined, message
from jobs.model import refusals
from jobs.model.step import BAD_FOR_EACH, Step, When


class Node(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def needs(self) -> Sequence[str]: ...


N = TypeVar("N", bound=Node)


def in_order(steps: Sequence[N]) -> list[N]:
    """Put each step after those that it needs, and otherwise keep the order that was written."""
    left, ordered = {step.name: step for step in steps}, []

    def add(name: str) -> None:
        if step := left.pop(name, None):
            for need in step.needs:
                add(need)
            ordered.append(step)

    for each in steps:
        add(each.name)
    return ordered


def steps_before(steps: Sequence[Node]) -> dict[str, set[str]]:
    """Return, for each step, all that it needs, however far back."""
    before: dict[str, set[str]] = {}
    for step in in_order(steps):
        before[step.name] = set(step.needs).union(*(before.get(need, ()) for need in step.needs))
    return before


def depths(steps: Sequence[Node]) -> dict[str, int]:
    """Return, for each step, the length of the longest chain of steps before it."""
    found: dict[str, int] = {}
    for step in in_order(steps):
        found[step.name] = max((found.get(need, 0) + 1 for need in step.needs), default=0)
    return found


def as_variable(name: str) -> str:
    """Return the part of a variable's name that stands for a step or a value.

    It is empty for a name with no Latin letter or digit, which would be all underscores.
    """
    word = re.sub(r"[^A-Za-z0-9]", "_", name).upper()
    return word if word.strip("_") else ""


def source_of(for_each: str, names: Collection[str]) -> tuple[str, str] | None:
    """Split `step.value`. The names of both may hold dots, so the longest step counts."""
    step = max((name for name in names if for_each.startswith(f"{name}.")), key=len, default=None)
    value = for_each.removeprefix(f"{step}.")
    return (step, value) if step and value else None


def step_not_found(name: str, known: Collection[str]) -> Message:
    unknown = message("step_not_found", "There is no step “{name}”.", name=excerpt(name))
    nearest = get_close_matches(name[:100], known, n=1)
    return joined(unknown, refusals.did_you_mean(nearest[0])) if nearest else unknown


def graph_problems(steps: Sequence[Step]) -> list[Problem]:
    places = {step.name: f"steps.{index}" for index, step in enumerate(steps)}
    # Each of these checks relies on those before it.
    return (
        [*_clashing_names(steps), *_unknown_needs(steps, places)]
        or list(_cycle(steps, places))
        or list(_steps_that_cannot_run(steps, places))
    )


def _clashing_names(steps: Sequence[Step]) -> Iterator[Problem]:
    names, by_variable = set(), dict[str, str]()
    for index, step in enumerate(steps):
        variable = as_variable(step.name)
        if step.name in names:
            twice = message("repeated_step", "An earlier step is “{name}” too.", name=step.name)
            yield Problem(twice, f"steps.{index}.name")
        elif variable and (first := by_variable.setdefault(variable, step.name)) != step.name:
            clash = message(
                "steps_share_variables",
                "The values of the steps “{first}” and “{second}” would both be in variables that "
                "begin with {prefix}. Rename one.",
                first=first,
                second=step.name,
                prefix=f"{variable}_",
            )
            yield Problem(clash, f"steps.{index}.name")
        names.add(step.name)


def _unknown_needs(steps: Sequence[Step], places: Mapping[str, str]) -> Iterator[Problem]:
    for index, step in enumerate(steps):
        # One is enough, since looking for the nearest name is slow.
        if unknown := [need for need in step.needs if need not in places]:
            where = f"steps.{index}.needs.{step.needs.index(unknown[0])}"
            yield Problem(step_not_found(unknown[0], places), where)


def _cycle(steps: Sequence[Step], places: Mapping[str, str]) -> Iterator[Problem]:
    try:
        TopologicalSorter({step.name: step.needs for step in steps}).prepare()
    except CycleError as error:
        circle: list[str] = error.args[1]
        refusal = message(
            "step_cycle",
            "These steps would wait for each other in a circle: {steps}",
            steps=" → ".join(circle),
        )
        yield Problem(refusal, f"{places[circle[0]]}.needs")


def _steps_that_cannot_run(steps: Sequence[Step], places: Mapping[str, str]) -> Iterator[Problem]:
    before = steps_before(steps)
    for step in steps:
        place = places[step.name]
        if step.when is When.FAILURE and not step.needs:
            never = message(
                "failure_of_nothing",
                "The step “{name}” would never run, since it needs no step that could fail.",
                name=step.name,
            )
            yield Problem(never, f"{place}.when")
        if step.for_each and (fault := _for_each_fault(step, before)):
            yield Problem(fault, f"{place}.for_each")


def _for_each_fault(step: Step, before: Mapping[str, set[str]]) -> Message | None:
    text = step.for_each or ""
    source = source_of(text, before)
    name, _, value = text.partition(".")
    if source is None and value:
        return step_not_found(name, before)
    if source is None:
        return BAD_FOR_EACH
    if source[0] not in before[step.name]:
        return message(
            "list_of_no_need",
            "The step “{name}” would not wait for this list. Add “{need}” to its needs.",
            name=step.name,
            need=source[0],
        )
    if step.tasks:
        return message("tasks_and_for_each", "for_each makes the tasks, so it excludes tasks.")
    return None
