"""What a run is given, besides its parameters. A rerun is given the same."""

from datetime import datetime
from typing import Annotated, Any, NotRequired

from pydantic import AfterValidator
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


def _a_time(text: str) -> str:
    datetime.fromisoformat(text)
    return text


class Parent(TypedDict):
    """The run that a follow-up follows. It is copied, since that run may be pruned first."""

    run_id: int
    due_at: str
    values: dict[str, Any]


class CallInputs(TypedDict, total=False):
    params: dict[str, str]
    args: list[Any]
    kwargs: dict[str, Any]


class OfCall(TypedDict):
    key: str
    args: NotRequired[list[Any]]
    kwargs: NotRequired[dict[str, Any]]
    unreadable: NotRequired[bool]
    """The call's row was damaged. Its run fails, and so leaves a record."""


class OfHook(TypedDict):
    """The payload is large, so it has a table of its own."""

    event: str | None


class RunInputs(TypedDict, total=False):
    hook: OfHook
    parent: Parent
    call: OfCall
    moved_from: list[Annotated[str, AfterValidator(_a_time)]]
