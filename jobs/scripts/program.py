"""The program that a script type builds from a job. This is the interface for plug-ins."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition

__all__ = ["Call", "Program", "ScriptType", "SourceFile", "calling"]


class SourceFile(NamedTuple):
    """A file that is written to a private folder. Its path becomes the program's last argument."""

    name: str
    text: str


class Call(NamedTuple):
    function: str
    """The function to call, as `package.module:function`."""
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = {}
    ours: bool = False
    """Whether the function belongs to a script type rather than to the user.

    Such a function may return a Message or raise a JobclockError, and it does not import from the
    job's `workdir`.
    """


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    source: SourceFile | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    """Defaults, which the job's own `env` overrides."""
    call: Call | None = None


ScriptType = Callable[["JobDefinition"], Program]
"""A script type builds a job's program. If it raises a JobclockError, the attempt fails with it."""


def calling(call: Call, *, python: str | None = None, setup: str | None = None) -> Program:
    """Return a program that calls a Python function in a process of its own."""
    return Program(
        [python or sys.executable, "-u"],
        _worker_source(),
        env={"JOBCLOCK_SETUP": setup} if setup else {},
        call=call,
    )


@cache
def _worker_source() -> SourceFile:
    # The worker runs from a copy, since the job's user may not be allowed to read our installation.
    source = files("jobs.scripts.worker").joinpath("call.py").read_text(encoding="utf-8")
    return SourceFile("jobclock_worker.py", source)
