"""An error as the API reports it (RFC 9457)."""

from pydantic import Field

from jobs.model.base import Notice, Output


class FieldError(Notice):
    field: str = Field(examples=["retry.attempts"])
    """A dotted path into the request."""


class ProblemDetails(Output):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    """The phrase of the HTTP status."""
    status: int
    code: str = Field(examples=["job_not_found"])
    """A code for programs, which stays the same between releases."""
    detail: str = Field(examples=["There is no job “backup”."])
    """The text, in the language of the request's Accept-Language."""
    errors: list[FieldError] | None = None
    """Everything that is wrong with the request, if the status is 422."""
