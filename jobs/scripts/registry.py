"""The script types that a node knows: ours, its interpreters, and those of plug-ins."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

from jobs.errors import JobclockError
from jobs.messages import message
from jobs.scripts.built_in import BUILT_IN
from jobs.scripts.program import Program, ScriptType, SourceFile
from jobs.scripts.windows_text import as_unix_text

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition

ENTRY_POINT = "jobclock.script_types"

# Some interpreters judge a file by its ending.
_SUFFIXES = {"node": "js", "javascript": "js", "ruby": "rb", "perl": "pl", "powershell": "ps1"}


class ScriptTypes:
    def __init__(self, interpreters: Mapping[str, str | Sequence[str]]) -> None:
        self._plugins = _plugins()
        self._types: dict[str, ScriptType] = {name: each.program for name, each in BUILT_IN.items()}
        self._types |= {
            name.lower(): partial(_interpreted, command) for name, command in interpreters.items()
        }

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._types, *self._plugins]))

    def runnable_names(self) -> list[str]:
        """Return the names, without the built-in types that need a package which is missing."""
        lacking = {
            name
            for name, each in BUILT_IN.items()
            if self._types[name] is each.program and not each.is_installed()
        }
        return [name for name in self.names() if name not in lacking]

    def program(self, job: JobDefinition) -> Program:
        name = job.script_type
        if name not in self._types and name in self._plugins:
            self._types[name] = self._plugins[name].load()
        if name not in self._types:
            raise JobclockError(
                message(
                    "unknown_script_type",
                    "This node cannot run the script type “{script_type}”. "
                    "Name a program for it in the interpreters setting.",
                    script_type=name,
                )
            )
        return self._types[name](job)


@cache
def _plugins() -> dict[str, EntryPoint]:
    """Find the plug-ins only once, since that reads the metadata of every installed package."""
    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINT)}


def _interpreted(command: str | Sequence[str], job: JobDefinition) -> Program:
    suffix = _SUFFIXES.get(job.script_type) or re.sub(r"[^a-z0-9]", "", job.script_type)
    argv = shlex.split(command) if isinstance(command, str) else command
    return Program(argv, SourceFile(f"script.{suffix}", as_unix_text(job.script)))
