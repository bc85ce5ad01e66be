"""Writes what a keeper's script does into the attempt's folder."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jobs.processes.keeper.folder import RESULT, STATUS
from jobs.processes.keeper.output_files import OutputWriter
from jobs.processes.protocol import Ended, NotStarted, Printed, Report, Reported, Started
from jobs.processes.supervisor.capture import Masker


class FolderWriter:
    def __init__(self, folder: Path, *, output_cap: int, secrets: Sequence[str]) -> None:
        self.output = OutputWriter(folder, output_cap)
        self._folder, self._secrets = folder, secrets
        self._status: dict[str, Any] = {"progress": None, "state": {}}
        self._status_changed = False
        self._result: dict[str, Any] = {}

    def add(self, report: Report) -> None:
        match report:
            case Started():
                self._status |= {"group": report.group, "started_at": report.at}
                self._status_changed = True
            case Printed():
                self.output.add(report.end_offset, report.data)
            case Reported():
                self._status["progress"] = report.progress and report.progress._asdict()
                self._status["state"] |= report.state
                self._status_changed = True
            case NotStarted():
                self._result = {"not_started": {"path": report.path, "cause": report.cause}}
            case Ended():
                ended = report._asdict() | {"reply": self._masked_reply(report.reply)}
                if last := ended.pop("last_report"):
                    self.add(last)
                self._result = {"ended": ended, "values": last.values if last else {}}

    def write(self) -> None:
        """What a full disk does not take is tried again by the next call."""
        self.output.write()
        if self._status_changed:
            with suppress(OSError):
                draft = self._folder / f"{STATUS}.new"
                draft.write_text(json.dumps(self._status), encoding="ascii")
                draft.replace(self._folder / STATUS)
                self._status_changed = False

    def write_result(self, *, lease_ended: bool) -> None:
        """The service has filled the file with spaces, so this needs no more room on the disk."""
        facts = {"lease_ended": lease_ended, "output_size": self.output.size}
        with (self._folder / RESULT).open("r+", encoding="ascii") as file:
            file.write(json.dumps(self._status | self._result | facts))
            file.flush()
            os.fsync(file)

    def _masked_reply(self, reply: bytes) -> Any:
        """The job's own code can write anything here, so what has another shape is dropped."""
        with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
            data = json.loads(reply)
            details = data["details"]
            if exception := details.get("exception"):
                details["exception"] = list(map(self._masked, exception))
            if note := details.get("note"):
                note["params"] = {name: self._masked(each) for name, each in note["params"].items()}
            return data
        return None

    def _masked(self, value: object) -> object:
        if not isinstance(value, str):
            return value
        return Masker(self._secrets).feed(value.encode(), last=True).decode()
