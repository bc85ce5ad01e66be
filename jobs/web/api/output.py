"""A run's output in pieces, each with the place from which the next goes on.

A count of bytes cannot serve as that place: attempts take turns, a retry gives the output its
headings, and the middle of a long output is cut.
"""

from typing import Annotated

from pydantic import ConfigDict, Field

from jobs.admin.admin import Admin
from jobs.admin.output import OutputReader
from jobs.model import limits
from jobs.model.access import Actor, Role
from jobs.model.base import Input, Output
from jobs.model.queries import OutputQuery
from jobs.model.validation import validated

Offset = Annotated[int, Field(ge=0, lt=2**63)]


class OutputPosition(Input):
    """Send it back as it came."""

    offsets: dict[int, Offset] = Field(default_factory=dict)
    speaker: int | None = None
    at_line_start: bool = True


class PieceRequest(Input):
    task: int | None = Field(None, ge=0, le=limits.INTEGER)
    attempt: int | None = Field(None, ge=1, le=limits.INTEGER)
    position: OutputPosition = OutputPosition()
    """That of the piece before."""


class OutputPiece(Output):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    data: bytes
    position: OutputPosition
    caught_up: bool
    """No more has been recorded so far."""
    finished: bool
    """And no more will come."""


class _ResumedReader(OutputReader):
    def read_after(self, position: OutputPosition) -> OutputPiece:
        self._offsets = dict(position.offsets)
        self._speaker, self._at_line_start = position.speaker, position.at_line_start
        data = self.read()
        reached = OutputPosition(
            offsets=self._offsets, speaker=self._speaker, at_line_start=self._at_line_start
        )
        return OutputPiece(
            data=data, position=reached, caught_up=self.caught_up, finished=self.finished
        )


def next_piece(admin: Admin, actor: Actor, run_id: int, data: object) -> OutputPiece:
    actor.require(Role.VIEWER)
    request = validated(PieceRequest, data)
    admin.runs.get(actor, run_id)
    query = OutputQuery(task=request.task, attempt=request.attempt)
    return _ResumedReader(admin.database, run_id, query).read_after(request.position)
