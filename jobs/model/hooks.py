"""A hook is a secret address that starts one job, or takes the pings of an external one."""

from typing import Annotated

from pydantic import Field

from jobs.model.base import Input, Output
from jobs.model.fields import Line, Timestamp


class HookRequest(Input):
    secret: Annotated[Line, Field(min_length=1)] | None = None
    """With it, each request must have GitHub's signature, in `X-Hub-Signature-256`."""


class Hook(Output):
    created_by: str
    created_at: Timestamp
    signed: bool
    """Each request must have a signature."""


class NewHook(Hook):
    url: str = Field(examples=["https://jobs.example.com/hooks/KEY"])
    """It is shown only this once, since only its hash is stored."""


class HookAnswer(Output):
    run_id: int | None
    """It is null for GitHub's `ping` event, which starts nothing."""
    created: bool
    """It is false if this delivery has come before."""
