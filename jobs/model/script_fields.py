"""The kinds of value that both a job and a step use to say what runs, and where."""

from typing import Annotated

from pydantic import Field

from jobs.errors import BadValueError
from jobs.model import limits, refusals
from jobs.model.fields import WHOLE, Line, Name, still_short, when_new
from jobs.scripts.callable import parse_function

EVERY_NODE = "all"


def required_labels(target: str) -> tuple[str, ...]:
    """A node must have one of these. If there are none, any node will do."""
    labels = target_labels(target)
    return () if EVERY_NODE in labels else tuple(labels)


def target_labels(target: str) -> list[str]:
    return [label for part in target.split(",") if (label := part.strip().lower())]


def _names_nodes(target: str) -> str:
    if not target_labels(target):
        raise BadValueError(refusals.EMPTY)
    return target


ScriptTypeName = Annotated[Name, when_new(str.lower), when_new(still_short)]
FunctionName = Annotated[Line, when_new(parse_function)]
Niceness = Annotated[int, Field(ge=0, le=19), WHOLE]
ExitCodes = Annotated[
    list[Annotated[int, Field(ge=0, le=255), WHOLE]], Field(min_length=1, max_length=256)
]
Target = Annotated[Line, when_new(_names_nodes)]
TaskCount = Annotated[int, Field(ge=1, le=limits.TASKS), WHOLE]
