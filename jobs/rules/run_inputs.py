"""What a run is given, besides its parameters. A rerun is given the same."""

from typing import Any

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


class Parent(TypedDict):
    """The run that a follow-up follows. It is copied, since that run may be pruned first."""

    run_id: int
    due_at: str
    values: dict[str, Any]


class RunInputs(TypedDict, total=False):
    parent: Parent
