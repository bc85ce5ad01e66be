"""Reads a keeper's folder into the reports that the supervisor would have sent."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from jobs.i18n import _
from jobs.processes.keeper.folder import RESULT, STATUS
from jobs.processes.keeper.output_files import read_output
from jobs.processes.protocol import Ended, NotStarted, Printed, Progress, Report, Reported, Started


class _Progress(BaseModel):
    done: int | float
    total: int | float | None
    message: str | None
    ends_at: float | None


class _NotStarted(BaseModel):
    path: str | None
    cause: str


class _Ended(BaseModel):
    began_at: float
    at: float
    timed_out: bool
    reply: Any
    exit_code: int | None
    cpu_seconds: float | None
    max_rss_bytes: int | None
    ended_children: bool
    out_of_memory: bool


class _Status(BaseModel):
    """The result has these fields too, as they were at the end."""

    group: int = 0
    started_at: float | None = None
    progress: _Progress | None = None
    state: dict[str, str | None] = {}
    not_started: _NotStarted | None = None
    ended: _Ended | None = None
    values: dict[str, Any] = {}
    lease_ended: bool = False
    output_size: int = 0


class KeeperReports:
    def __init__(
        self, folder: Path, order_id: int, *, has_started: bool = False, output_size: int = 0
    ) -> None:
        """The last two arguments say what an earlier service has recorded already."""
        self._folder, self._order_id = folder, order_id
        self._has_started, self._output_size = has_started, output_size
        self._last = _Status()

    def new(self, *, keeper_is_gone: bool) -> Iterator[Report]:
        """If the keeper has died, no report of an end comes."""
        status = (keeper_is_gone and self._read(RESULT)) or self._read(STATUS) or self._last
        if status.started_at and not self._has_started:
            self._has_started = True
            yield Started(self._order_id, status.group, status.started_at)
        for end_offset, data in read_output(self._folder, after=self._output_size):
            self._output_size = end_offset
            yield Printed(self._order_id, end_offset, data)
        if self._output_size < status.output_size:
            text = _("The end of the output is missing, since the data folder had no room for it.")
            note = f"\n[jobclock] {text}\n".encode()
            yield Printed(self._order_id, status.output_size + len(note), note)

        report = self._changes_in(status)
        if status.not_started:
            yield NotStarted(self._order_id, **status.not_started.model_dump())
        elif status.ended:
            ended = Ended(self._order_id, **status.ended.model_dump())
            reply = json.dumps(status.ended.reply).encode()
            yield ended._replace(reply=reply, last_report=report, lease_ended=status.lease_ended)
        elif report:
            yield report

    def _read(self, name: str) -> _Status | None:
        with suppress(FileNotFoundError, ValueError, ValidationError):
            return _Status.model_validate(json.loads((self._folder / name).read_bytes()))
        return None

    def _changes_in(self, status: _Status) -> Reported | None:
        last, self._last = self._last, status
        state: Mapping[str, str | None] = dict(status.state.items() - last.state.items())
        if not (state or status.values or status.progress != last.progress):
            return None
        progress = Progress(**status.progress.model_dump()) if status.progress else None
        return Reported(self._order_id, progress, status.values, state)
