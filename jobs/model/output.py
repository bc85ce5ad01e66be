"""A run's output in pieces, each with the place from which the next goes on.

A count of bytes cannot serve as that place: attempts take turns, a retry gives the output its
headings, and the middle of a long output is cut.
"""

from typing import Annotated

from pydantic import ConfigDict, Field

from jobs.model import limits
from jobs.model.base import Input, Output
from jobs.model.fields import SearchText

Offset = Annotated[int, Field(ge=0, lt=2**63)]


class OutputPosition(Input):
    """The place where a piece of output ended. Send it back unchanged to get the next piece."""

    # A client must be able to return the position of a later release.
    model_config = ConfigDict(extra="allow")

    offsets: dict[int, Offset] = Field(default_factory=dict)
    speaker: int | None = None
    """The id of the attempt whose output came last. Another attempt's output gets a heading."""
    at_line_start: bool = True


class PieceRequest(Input):
    step: SearchText | None = None
    task: int | None = Field(None, ge=0, le=limits.INTEGER)
    attempt: int | None = Field(None, ge=1, le=limits.INTEGER)
    position: OutputPosition = OutputPosition()
    """The position that came with the piece before."""


class OutputPiece(Output):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    data: bytes
    position: OutputPosition
    caught_up: bool
    """No more output has been recorded so far."""
    finished: bool
    """The run has ended, and no more output will come."""
