"""Who may do what, and the record of who did."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from pydantic import Field

from jobs.errors import ForbiddenError
from jobs.i18n import terms
from jobs.messages import message
from jobs.model.base import Output
from jobs.model.fields import Timestamp, normal_name


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


class ActorKind(StrEnum):
    USER = "user"
    TOKEN = "token"
    FILE = "file"
    SERVICE = "service"


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    kind: ActorKind | None = field(default=None, compare=False)

    def has(self, role: Role) -> bool:
        """Return whether the actor has at least this role. An unknown role may do nothing."""
        roles = list(Role)
        return self.role in roles[roles.index(role) :]

    def require(self, role: Role) -> None:
        if not self.has(role):
            raise ForbiddenError(
                message(
                    "forbidden",
                    "This needs the role {needed}, and {name} has the role {role}.",
                    needed=terms.role(role),
                    name=self.name,
                    role=terms.role(self.role),
                )
            )


class Token(Output):
    name: str = Field(examples=["deploy"])
    role: Role
    created_by: str
    created_at: Timestamp
    expires_at: Timestamp | None


class NewToken(Token):
    token: str
    """The token itself. It is shown only this once, since only its hash is stored."""


class Secret(Output):
    """A secret's name and history. Its value is never given back."""

    name: str = Field(examples=["DB_PASSWORD"])
    updated_by: str
    updated_at: Timestamp
    source: str | None = None
    """The job file or folder that it comes from."""
    version: str = ""
    """It changes each time the secret is set. Send it back as `expected_version`."""


class AuditEntry(Output):
    id: int
    at: Timestamp
    actor: str
    actor_kind: ActorKind | None = None
    """It is null in the entries that release 0.1.0 wrote."""
    action: str = Field(examples=["job.paused"])
    subject: str = Field(examples=["nightly-backup"])
    """The name of the job, token, secret, pool or node."""
    details: dict[str, Any]


def caseless(name: str) -> str:
    """Return the form in which names are equal if they differ only in letter case."""
    return normal_name(name.casefold())
