"""Versions for the things that keep no history, so that a save can say what it was based on."""

import hashlib

from pydantic import Field
from pydantic_core import to_json

from jobs.model import limits
from jobs.model.base import Input


class VersionedRequest(Input):
    expected_version: str | None = Field(None, max_length=limits.NAME_LENGTH)
    """The `version` that the change is based on. A stale one gets 409.

    The empty string means that nothing may have this name yet.
    """


def version_of(*content: object) -> str:
    """Return a digest of stored content, which also notices what a node of 0.1.0 has written.

    Pass a secret only as it is stored, sealed or salted, so that guesses cannot be tested.
    """
    return hashlib.sha256(to_json(content)).hexdigest()[:24]
