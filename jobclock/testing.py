"""The pytest fixture `jobclock_calls`. pytest finds it by itself."""

import inspect
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, overload
from unittest import mock

import pytest

from jobclock.app import App
from jobclock.calls import Call, NewCall, checked_duration
from jobclock.errors import JobclockError, message
from jobclock.fields import Duration
from jobclock.job import Job

_MOST_RUNS = 10_000
_run_ids = itertools.count(1)


@dataclass
class RecordedCall:
    job: Job[..., Any]
    key: str
    due_at: datetime
    delay: timedelta
    """From when it was scheduled until it is due."""
    args: list[Any]
    kwargs: dict[str, Any]
    params: dict[str, str]
    result: Any = None
    """What the function returned, once it has run."""
    values: dict[str, Any] = field(default_factory=dict)
    """What it reported."""


class RecordedCalls(Sequence[RecordedCall]):
    """The calls that wait, in the order in which they are due. Its clock stands still."""

    def __init__(self, report_file: Path) -> None:
        self.now = datetime.now(UTC)
        self.cancelled: list[RecordedCall] = []
        self._waiting: dict[tuple[str, str], RecordedCall] = {}
        self._state: dict[str, dict[str, str]] = {}
        self._report_file = report_file

    @overload
    def __getitem__(self, index: int) -> RecordedCall: ...

    @overload
    def __getitem__(self, index: slice) -> list[RecordedCall]: ...

    def __getitem__(self, index: int | slice) -> RecordedCall | list[RecordedCall]:
        return list(self)[index]

    def __iter__(self) -> Iterator[RecordedCall]:
        return iter(sorted(self._waiting.values(), key=lambda call: call.due_at))

    def __len__(self) -> int:
        return len(self._waiting)

    def __eq__(self, other: object) -> bool:
        return list(self) == other

    def __repr__(self) -> str:
        return repr(list(self))

    def of(self, job: Job[..., Any]) -> list[RecordedCall]:
        return [call for call in self if call.job.name == job.name]

    def run_due(self, after: Duration = 0) -> list[RecordedCall]:
        """Move the clock on, and run in order the calls that are due by then. Errors are raised."""
        import asyncio

        ran = []
        for call in self._due(after):
            with self._as_a_run(call):
                call.result = _invoke(call)
                if inspect.iscoroutine(call.result):
                    call.result = asyncio.run(call.result)
            ran.append(call)
        return ran

    async def run_due_async(self, after: Duration = 0) -> list[RecordedCall]:
        ran = []
        for call in self._due(after):
            with self._as_a_run(call):
                call.result = _invoke(call)
                if inspect.isawaitable(call.result):
                    call.result = await call.result
            ran.append(call)
        return ran

    def _due(self, after: Duration) -> Iterator[RecordedCall]:
        end = self.now + checked_duration(after, "after")
        for _ in range(_MOST_RUNS):
            if not self or self[0].due_at > end:
                self.now = end
                return
            call = self._waiting.pop((self[0].job.name, self[0].key))
            self.now = max(self.now, call.due_at)
            yield call
        raise JobclockError(
            message(
                "endless_calls", "Calls are still due after {limit} have run.", limit=_MOST_RUNS
            )
        )

    @contextmanager
    def _as_a_run(self, call: RecordedCall) -> Iterator[None]:
        state, fields = self._state.setdefault(call.job.name, {}), call.job.fields
        variables = {
            **fields["env"],
            **{name: text for name, text in state.items() if text},
            **fields.get("params", {}),
            **call.params,
            "JOB_NAME": call.job.name,
            "JOB_RUN_ID": next(_run_ids),
            "JOB_ATTEMPT": 1,
            "JOB_DUE_AT": call.due_at.isoformat(),
            "JOB_CALL_KEY": call.key,
            "JOB_REPORT": self._report_file,
        }
        self._report_file.write_text("")
        try:
            with mock.patch.dict(os.environ, {name: str(each) for name, each in variables.items()}):
                yield
        finally:
            for line in self._report_file.read_text().splitlines():
                pairs = (
                    json.loads(line).items() if line.startswith("{") else [line.partition("=")[::2]]
                )
                for name, value in pairs:
                    if name.startswith("state."):
                        state[name.removeprefix("state.")] = value
                    elif name and name != "progress":
                        call.values[name] = value


class _Recorder:
    """Takes the service's place for one application."""

    def __init__(self, calls: RecordedCalls, app: App) -> None:
        self._calls, self._app = calls, app

    def schedule(self, job: str, call: NewCall) -> Call:
        now, waiting = self._calls.now, self._calls._waiting
        if (old := waiting.get((job, call.key))) and not call.replace:
            return Call(job, call.key, old.due_at, False)
        waiting.pop((job, call.key), None)
        due_at, function = call.at or now + call.delay, self._app.jobs[job]
        args, kwargs = function._arguments_of(call.inputs)
        params = call.inputs.get("params", {})
        waiting[job, call.key] = RecordedCall(
            function, call.key, due_at, due_at - now, args, kwargs, params
        )
        return Call(job, call.key, due_at, True, old is not None)

    def cancel(self, job: str, key: str) -> bool:
        if call := self._calls._waiting.pop((job, key), None):
            self._calls.cancelled.append(call)
        return call is not None


def _invoke(call: RecordedCall) -> Any:
    return call.job(*call.args, **call.kwargs)


@pytest.fixture
def jobclock_calls(
    monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory
) -> RecordedCalls:
    """Records the calls that are scheduled, and runs those that are due, with no service."""
    calls = RecordedCalls(tmp_path_factory.mktemp("jobclock") / "report")
    monkeypatch.setattr(App, "_stand_in", lambda app: _Recorder(calls, app))
    return calls
