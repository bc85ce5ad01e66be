"""The people who sign in to the console, and how guessing their passwords is slowed."""

import unicodedata
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, StringConstraints

from jobs.errors import BadValueError
from jobs.messages import message
from jobs.model import limits
from jobs.model.access import Role
from jobs.model.base import Input, Output
from jobs.model.fields import Key, Timestamp
from jobs.model.versioning import VersionedRequest

SHORTEST_PASSWORD = 10
SHORT_PASSWORD = message(
    "short_password", "A password needs {limit} characters or more.", limit=SHORTEST_PASSWORD
)
SIGN_IN_LIFETIME = timedelta(days=14)
GUESSES_REMEMBERED = timedelta(days=1)

_FREE_GUESSES = 5
_LONGEST_WAIT_SECONDS = 300


def password_bytes(password: str) -> bytes:
    """Return the password in one Unicode form, since keyboards encode accents differently."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _usable(password: str) -> str:
    if "\n" in password or "\r" in password:  # Nobody could type it into the console's field.
        raise BadValueError(message("password_lines", "A password must be one line."))
    if len(password) < SHORTEST_PASSWORD:
        raise BadValueError(SHORT_PASSWORD)
    return password


Password = Annotated[str, StringConstraints(max_length=limits.LINE_LENGTH), AfterValidator(_usable)]


class User(Output):
    name: str
    role: Role
    created_by: str
    created_at: Timestamp
    version: str = ""
    """It changes with the role and the password. Send it back as `expected_version`."""


class Credentials(Input):
    name: Key
    password: Password


class NewUser(Credentials):
    role: Role


class UserChange(VersionedRequest):
    role: Role | None = None
    password: Password | None = None


class PasswordChange(Input):
    current_password: str
    password: Password


class WrongGuesses(NamedTuple):
    guesses: int
    last_at: datetime

    @property
    def next_allowed_at(self) -> datetime:
        """Return when the next guess is allowed. After the free ones, each doubles the wait."""
        if self.guesses < _FREE_GUESSES:
            return self.last_at
        seconds = min(2 ** (self.guesses - _FREE_GUESSES + 1), _LONGEST_WAIT_SECONDS)
        return self.last_at + timedelta(seconds=seconds)
