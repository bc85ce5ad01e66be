"""A run's output as one text, which can be read again for what has been added."""

from collections.abc import Sequence
from functools import cache

from jobs.i18n import _, format_number, ngettext
from jobs.model.output import OutputPiece, OutputPosition, PieceRequest
from jobs.store.queue import output
from jobs.store.queue.output import Source
from jobs.store.reports.run_steps import view_of
from jobs.store.store import Store

_BYTES_PER_READ = 4 * 1024 * 1024


class OutputReader:
    """Where there are several steps, tasks or attempts, a line says whose output follows."""

    def __init__(self, store: Store, run_id: int, request: PieceRequest) -> None:
        self.caught_up = False
        """All that has been recorded so far has been read."""
        self.finished = False
        """All of it has been read, and no more will come."""
        self._store, self._run_id, self._request = store, run_id, request
        position = request.position
        self._offsets = dict(position.offsets)
        self._last_attempt, self._at_line_start = position.speaker, position.at_line_start

    def piece(self) -> OutputPiece:
        data = self.read()
        reached = OutputPosition(
            offsets=self._offsets, speaker=self._last_attempt, at_line_start=self._at_line_start
        )
        return OutputPiece(
            data=data, position=reached, caught_up=self.caught_up, finished=self.finished
        )

    def read(self) -> bytes:
        text = bytearray()
        with self._store.read() as tx:
            sources, active = output.sources(tx, self._run_id)
            wanted = [source for source in sources if self._wants(source)]
            workflow = cache(lambda: view_of(tx, self._run_id))
            for source in wanted:
                if len(text) >= _BYTES_PER_READ:
                    self.caught_up = False
                    return bytes(text)
                offset = self._offsets.get(source.attempt_id, 0)
                if source.size > offset:
                    if self._has_headings(wanted) and source.attempt_id != self._last_attempt:
                        item = source.step and workflow().item(source.step, source.step_task)
                        text += self._line(_heading(source, item))
                    self._last_attempt = source.attempt_id
                    for _id, end_offset, data in output.read(tx, source.attempt_id, after=offset):
                        start = end_offset - len(data)
                        if start > offset:
                            text += self._line(_cut_mark(start - offset))
                        text += data[max(offset - start, 0) :]
                        offset, self._at_line_start = end_offset, data.endswith(b"\n")
                    self._offsets[source.attempt_id] = offset
        self.caught_up, self.finished = True, not active
        return bytes(text)

    def _wants(self, source: Source) -> bool:
        step, task, attempt = self._request.step, self._request.task, self._request.attempt
        return (
            step in (None, source.step)
            and task in (None, source.step_task if step else source.task)
            and attempt in (None, source.number)
        )

    def _has_headings(self, wanted: Sequence[Source]) -> bool:
        return len(wanted) > 1 or (self._request.step is None and wanted[0].step is not None)

    def _line(self, text: str) -> bytes:
        line = f"{text}\n" if self._at_line_start else f"\n{text}\n"
        self._at_line_start = True
        return line.encode()


def _heading(source: Source, item: str | None) -> str:
    words = _("task {task}, attempt {number}") if source.task_count > 1 else _("attempt {number}")
    words = words.format(
        task=source.step_task if source.step else source.task, number=source.number
    )
    step = f"{source.step} ({item})" if item else source.step
    return f"--- {step}: {words} ---" if step else f"--- {words} ---"


def _cut_mark(size: int) -> str:
    words = ngettext("output cut: {count} byte omitted", "output cut: {count} bytes omitted", size)
    return f"[... {words.format(count=format_number(size))} ...]"
