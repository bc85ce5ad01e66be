"""The description that each built-in script type gives of itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jobs.messages import Message
from jobs.scripts.program import ScriptType

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition


@dataclass(frozen=True)
class BuiltInType:
    program: ScriptType
    own_fields: tuple[str, ...] = ()
    """These fields of a job are refused for every built-in type that does not list them."""
    check_script: Callable[[str], object] = str
    """A function that raises BadValueError if a script is not written as this type needs."""
    is_installed: Callable[[], bool] = lambda: True
    warnings: Callable[["JobDefinition"], Iterable[Message]] = lambda job: ()
    """A function that finds what in a valid job will probably not run as it was meant to."""
