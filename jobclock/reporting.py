"""What a job's function says about its work. Outside a run, none of it leaves the process."""

import json
import os
from collections.abc import Mapping
from typing import TypeVar, overload

T = TypeVar("T")


def progress(done: float, total: float | None = None, message: str = "") -> None:
    """Say how far the work has come. The console shows a bar, with the time left."""
    amount = _number(done) if total is None else f"{_number(done)}/{_number(total)}"
    _append({"progress": f"{amount} {message}".rstrip()})


def report(values: Mapping[str, object] | None = None, /, **more: object) -> None:
    """Keep named values with the run. Numbers are charted, and `expect` can check them."""
    _append({**(values or {}), **more})


class State:
    """Texts that every later attempt of the job gets, as environment variables."""

    def __init__(self) -> None:
        self._attempt: object = None
        self._changes: dict[str, str] = {}

    @overload
    def get(self, name: str) -> str | None: ...

    @overload
    def get(self, name: str, default: T) -> str | T: ...

    def get(self, name: str, default: object = None) -> object:
        return self._own_changes().get(name, os.environ.get(name)) or default

    def __getitem__(self, name: str) -> str:
        if (text := self.get(name)) is None:
            raise KeyError(name)
        return text

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def __setitem__(self, name: str, value: str | float) -> None:
        self._own_changes()[name] = text = str(value)
        _append({f"state.{name}": text})

    def __delitem__(self, name: str) -> None:
        self[name] = ""

    def _own_changes(self) -> dict[str, str]:
        """A warm process goes on to other attempts, each of which brings the state anew."""
        attempt = [os.environ.get(name) for name in ("JOB_RUN_ID", "JOB_TASK_INDEX", "JOB_ATTEMPT")]
        if attempt != self._attempt:
            self._attempt, self._changes = attempt, {}
        return self._changes


state = State()


def _number(value: float) -> str:
    return f"{value:f}".rstrip("0").rstrip(".")


def _append(line: dict[str, object]) -> None:
    if path := os.environ.get("JOB_REPORT"):
        with open(path, "a", encoding="ascii") as file:  # noqa: PTH123
            file.write(json.dumps(line, default=str) + "\n")
