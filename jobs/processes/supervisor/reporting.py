"""Turns one attempt's report lines into reports for the service, and notes for its output."""

import time
from collections import Counter
from collections.abc import Iterator

from jobs.processes.protocol import Reported, ReportFault, StartOrder
from jobs.processes.supervisor.report_file import NewLines
from jobs.processes.supervisor.report_lines import RefusedError, ReportLines

_SEND_SECONDS = 0.25
_NOTES_OF_A_KIND = 3
_QUOTED_LENGTH = 80


class Reporting:
    def __init__(self, order: StartOrder) -> None:
        self._order = order
        self._lines = ReportLines(order.state, order.secrets)
        self._faults: Counter[ReportFault] = Counter()
        self._has_news = False
        self._send_at = 0.0

    def add(self, new: NewLines) -> bytes:
        """Return the notes about what had to be left out."""
        self._has_news |= bool(new.lines)
        return "".join(self._add(new)).encode()

    def report_if_due(self, now: float) -> Reported | None:
        if not self._has_news or now < self._send_at:
            return None
        self._has_news, self._send_at = False, now + _SEND_SECONDS
        return self._report({})

    def last_report(self) -> Reported:
        return self._report(self._lines.values.changed)

    def _report(self, values: dict[str, object]) -> Reported:
        state, self._lines.state.changed = self._lines.state.changed, {}
        return Reported(self._order.order_id, self._lines.progress, values, state)

    def _add(self, new: NewLines) -> Iterator[str]:
        if new.fault and not self._faults[new.fault]:
            yield self._note(new.fault, "")
        now = time.time()
        for line in new.lines:
            try:
                self._lines.add(line, now)
            except RefusedError as error:
                if self._faults[error.fault] < _NOTES_OF_A_KIND:
                    # The line is masked before it is cut, since half a secret would not be found.
                    quoted = self._lines.masked(line.decode(errors="replace"))[:_QUOTED_LENGTH]
                    yield self._note(error.fault, quoted.strip())
                elif self._faults[error.fault] == _NOTES_OF_A_KIND:
                    self._faults[error.fault] += 1
                    yield self._note(ReportFault.MORE_OF_A_KIND, "")

    def _note(self, fault: ReportFault, line: str) -> str:
        self._faults[fault] += 1
        return f"[jobclock] {self._order.notes[fault]} {line}".rstrip() + "\n"
