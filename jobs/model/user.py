"""The people who sign in to the console, and how guessing their passwords is slowed."""

import unicodedata
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field, StringConstraints

from jobs.errors import BadValueError
from jobs.messages import message
from jobs.model import limits
from jobs.model.access import NO_ROLE, Role
from jobs.model.base import Input, Output
from jobs.model.fields import Key, Timestamp
from jobs.model.versioning import VersionedRequest

SHORTEST_PASSWORD = 10
SHORT_PASSWORD = message(
    "short_password", "A password needs {limit} characters or more.", limit=SHORTEST_PASSWORD
)
SIGN_IN_LIFETIME = timedelta(days=14)
SIGN_ON_LIFETIME = timedelta(hours=12)
"""It is shorter, since a change of someone's groups shows only at their next sign-in."""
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


class Roles(NamedTuple):
    role: Role | None
    teams: Mapping[str, Role] = {}

    def to_data(self) -> dict[str, Any]:
        teams = {name: str(role) for name, role in self.teams.items()}
        return {"role": str(self.role or NO_ROLE), **({"teams": teams} if teams else {})}


class User(Output):
    name: str
    role: Role | None
    """The role in the whole installation."""
    teams: dict[str, Role] = Field(default_factory=dict)
    """The user's role in each of these teams."""
    issuer: str | None = None
    """The sign-on provider that the user and their roles come from."""
    created_by: str
    created_at: Timestamp
    version: str = ""
    """It changes with the roles and the password. Send it back as `expected_version`."""

    @property
    def roles(self) -> Roles:
        return Roles(self.role, self.teams)


class Credentials(Input):
    name: Key
    password: Password


TeamRoles = Annotated[dict[Key, Role], Field(max_length=limits.VARIABLES)]


RoleOrNone = Literal["viewer", "operator", "admin", "none"]


def role_from(word: RoleOrNone) -> Role | None:
    return None if word == NO_ROLE else Role(word)


class NewUser(Credentials):
    role: RoleOrNone = "none"
    """The role in the whole installation. A user needs this, or one in a team."""
    teams: TeamRoles = Field(default_factory=dict)


class UserChange(VersionedRequest):
    role: RoleOrNone | None = None
    """With `none`, the user keeps only their roles in teams."""
    teams: TeamRoles | None = None
    """They replace all of the user's roles in teams."""
    password: Password | None = None


class Person(NamedTuple):
    """A person whom the sign-on provider has vouched for."""

    issuer: str
    subject: str
    name: str
    groups: frozenset[str]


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
