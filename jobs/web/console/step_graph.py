"""Lays out the steps of a workflow in columns, from left to right. The units are pixels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from jobs.model.step_graph import Node, depths, in_order, steps_before

BOX_HEIGHT = 46
_ROW = BOX_HEIGHT + 16
_GAP = 40
_LETTER = 7.4
_AROUND_THE_NAME = 44
_NARROWEST = 140
_MOST_LETTERS = 28
_MARGIN = 4

# An edge that passes a column has a place of its own there, so that it crosses no box.
_Place = str | tuple[str, int]


class Box(NamedTuple):
    name: str
    label: str
    x: float
    y: float
    width: float


class Edge(NamedTuple):
    source: str
    path: str


class StepGraph(NamedTuple):
    boxes: list[Box]
    edges: list[Edge]
    width: float
    height: float


def step_graph(steps: Sequence[Node]) -> StepGraph:
    """The steps must have no cycle, and need only each other."""
    depth, routes = depths(steps), _routes(steps)
    columns: dict[int, list[_Place]] = defaultdict(list)
    for step in in_order(steps):
        columns[depth[step.name]].append(step.name)
    sources: dict[_Place, list[_Place]] = defaultdict(list)
    for route in routes:
        for source, place in pairwise(route):
            if isinstance(place, tuple) and place not in sources:
                columns[place[1]].append(place)
            sources[place].append(source)

    rows = max(map(len, columns.values()))
    boxes: dict[_Place, Box] = {}
    x = float(_MARGIN)
    for _, column in sorted(columns.items()):
        column.sort(key=lambda place: mean([boxes[each].y for each in sources[place]] or [0]))
        labels = [_label(place) if isinstance(place, str) else "" for place in column]
        width = max(_NARROWEST, _AROUND_THE_NAME + _LETTER * max(map(cell_len, labels)))
        for row, (place, label) in enumerate(zip(column, labels, strict=True)):
            y = _MARGIN + _ROW * (row + (rows - len(column)) / 2)
            boxes[place] = Box(str(place), label, x, y, width)
        x += width + _GAP
    return StepGraph(
        [boxes[step.name] for step in in_order(steps)],
        [Edge(str(route[0]), _path([boxes[place] for place in route])) for route in routes],
        x - _GAP + _MARGIN,
        _ROW * (rows - 1) + BOX_HEIGHT + 2 * _MARGIN,
    )


def _routes(steps: Sequence[Node]) -> list[list[_Place]]:
    """A need that follows from another one gets no edge, since it changes nothing."""
    depth, before = depths(steps), steps_before(steps)
    return [
        [need, *((need, column) for column in range(depth[need] + 1, depth[step.name])), step.name]
        for step in steps
        for need in dict.fromkeys(step.needs)
        if not any(need in before[other] for other in step.needs)
    ]


def _label(name: str) -> str:
    return name if cell_len(name) <= _MOST_LETTERS else set_cell_size(name, _MOST_LETTERS - 1) + "…"


def _path(route: Sequence[Box]) -> str:
    parts = [f"M{route[0].x + route[0].width:g} {route[0].y + BOX_HEIGHT / 2:g}"]
    for source, box in pairwise(route):
        bend, start, end = box.x - _GAP / 2, source.y + BOX_HEIGHT / 2, box.y + BOX_HEIGHT / 2
        parts.append(f"H{box.x - _GAP:g}C{bend:g} {start:g} {bend:g} {end:g} {box.x:g} {end:g}")
    return "".join(parts)
