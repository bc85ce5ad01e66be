"""Who may do what, and the record of who did."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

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


NO_ROLE = "none"
"""This word stands for the role in the installation of someone who has roles only in teams."""


@dataclass(frozen=True)
class Scope:
    """The jobs that someone may see. What belongs to one of `teams` is in it too."""

    teams: frozenset[str] = frozenset()
    job_ids: frozenset[str] = frozenset()
    is_everything: bool = False

    def covers(self, team: str | None, job_id: str | None = None) -> bool:
        return self.is_everything or team in self.teams or job_id in self.job_ids


EVERYTHING = Scope(is_everything=True)


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role | None
    """The role in the whole installation, which holds in every team too."""
    kind: ActorKind | None = field(default=None, compare=False)
    teams: Mapping[str, Role] = field(default_factory=dict, hash=False)
    jobs: Mapping[str, Role] = field(default_factory=dict, hash=False)
    """Roles for single jobs, by id."""
    has_password: bool = field(default=False, compare=False)

    @property
    def scope(self) -> Scope:
        return (
            EVERYTHING
            if self.has(Role.VIEWER)
            else Scope(frozenset(self.teams), frozenset(self.jobs))
        )

    @property
    def highest_role(self) -> Role | None:
        return highest([self.role, *self.teams.values(), *self.jobs.values()])

    def role_for(self, team: str | None, job_id: str | None = None) -> Role | None:
        return highest([self.role, self.teams.get(team or ""), self.jobs.get(job_id or "")])

    def has(self, role: Role, team: str | None = None, job_id: str | None = None) -> bool:
        """Without a team or a job, this asks about the whole installation."""
        return _includes(self.role_for(team, job_id), role)

    def has_anywhere(self, role: Role) -> bool:
        return _includes(self.highest_role, role)

    def require(self, role: Role, team: str | None = None, job_id: str | None = None) -> None:
        if self.has(role, team, job_id):
            return
        if team is None and job_id is None and self.has_anywhere(role):
            raise ForbiddenError(
                message(
                    "not_for_a_team",
                    "This needs the role {needed} in the whole installation.",
                    needed=terms.role(role),
                )
            )
        raise self._lacks(role, self.role_for(team, job_id))

    def access(self, role: Role) -> "Access":
        """Refuse someone who has the role nowhere. The job or team is checked once it is known."""
        if not self.has_anywhere(role):
            raise self._lacks(role, self.highest_role)
        return Access(self, role)

    def only_team(self, role: Role) -> str | None:
        """Return the team that is meant if none is named: the only one with the role."""
        teams = [team for team in self.teams if self.has(role, team)]
        return teams[0] if len(teams) == 1 and not self.has(role) else None

    def within(self, team: str) -> "Actor":
        """Return the same actor, with no rights outside the team."""
        role = self.role_for(team)
        return Actor(self.name, None, self.kind, {team: role} if role else {})

    def _lacks(self, needed: Role, role: Role | None) -> ForbiddenError:
        return ForbiddenError(
            message(
                "forbidden",
                "This needs the role {needed}, and {name} has the role {role}.",
                needed=terms.role(needed),
                name=self.name,
                role=terms.role(role or self.role or "-"),
            )
        )


class Access(NamedTuple):
    """An actor, and the role that it needs for whatever its request turns out to name."""

    actor: Actor
    role: Role

    @property
    def scope(self) -> Scope:
        return self.actor.scope

    def require_for(self, team: str | None, job_id: str | None = None) -> None:
        self.actor.require(self.role, team, job_id)


def highest(roles: Iterable[Role | None]) -> Role | None:
    """A role that this release does not know counts for nothing."""
    given = set(roles)
    return next((role for role in reversed(Role) if role in given), None)


def _includes(role: Role | None, needed: Role) -> bool:
    return role is not None and highest([role, needed]) == role


class Token(Output):
    name: str = Field(examples=["deploy"])
    role: Role
    created_by: str
    created_at: Timestamp
    expires_at: Timestamp | None
    team: str | None = None
    """The role holds only in this team."""
    jobs: list[str] | None = None
    """The role holds only for the jobs with these names."""


class NewToken(Token):
    token: str
    """The token itself. It is shown only this once, since only its hash is stored."""


class OfTeam(Output):
    """Something whose name is unique only within its team."""

    name: str
    team: str | None = None

    @property
    def full_name(self) -> str:
        return full_name(self.team, self.name)


def full_name(team: str | None, name: str) -> str:
    """Return the name of a secret or channel in the whole installation."""
    return f"{team}/{name}" if team else name


def split_name(name: str, teams: Container[str] | None = None) -> tuple[str | None, str]:
    """Undo `full_name`. A secret's own name may have a slash, so give `teams` for secrets."""
    team, slash, rest = name.partition("/")
    return (team, rest) if slash and (teams is None or team in teams) else (None, name)


class Secret(OfTeam):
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
