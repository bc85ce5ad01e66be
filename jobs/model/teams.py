"""A team has its own jobs, secrets and channels, and its scripts run as its own Unix user."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from jobs.errors import Problem
from jobs.messages import Message, excerpt, message
from jobs.model import limits
from jobs.model.access import Role
from jobs.model.base import Input, Output
from jobs.model.fields import NEW_INPUT, Key, Line, Name, Several, Timestamp, as_list
from jobs.model.pydantic_errors import BrokenRulesError
from jobs.model.versioning import VersionedRequest


def _by_group(value: object) -> object:
    """A plain list of groups gives each the least role."""
    if isinstance(groups := as_list(value), list) and all(isinstance(each, str) for each in groups):
        return dict.fromkeys(groups, Role.VIEWER)
    return value


class TeamSettings(Input):
    user: Name | None = Field(None, examples=["shop"])
    """The Unix user that the team's scripts run as."""
    labels: Several[Annotated[Name, AfterValidator(str.lower)]] = Field(default_factory=list)
    """Its jobs run only on nodes with one of these names or labels. With none, on any node."""
    pools: Several[Key] = Field(default_factory=list)
    """The pools that its jobs may use."""
    groups: Annotated[
        dict[Line, Role], BeforeValidator(_by_group, dict[Line, Role] | list[Line])
    ] = Field(default_factory=dict, max_length=limits.LIST_ITEMS)
    """For each group of the sign-on provider, the role that its people have in the team."""
    trusted: bool = False
    """Its scripts may run as the service's own user, and so can read all of the installation."""

    @model_validator(mode="after")
    def _has_its_own_user(self, info: ValidationInfo) -> Self:
        if info.context is NEW_INPUT and not self.trusted and self.user in (None, "root"):
            raise BrokenRulesError([Problem(NEEDS_OWN_USER, "user")])
        return self

    def to_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(TeamSettings.model_fields))


class TeamRequest(TeamSettings, VersionedRequest):
    """A team's new settings, which replace all that it has."""


class Team(TeamSettings, Output):
    model_config = ConfigDict(extra="ignore")

    name: str = Field(examples=["shop"])
    updated_by: str
    updated_at: Timestamp
    source: str | None = None
    """The job file or folder that it comes from."""
    version: str = ""
    """It changes with the team's settings. Send it back as `expected_version`."""


NEEDS_OWN_USER = message(
    "team_needs_user",
    "A team needs a Unix user other than root and the service's own. Otherwise it must be marked "
    "trusted, since its scripts can then read the service's keys.",
)


def team_not_found(name: str) -> Message:
    return message("team_not_found", "There is no team “{name}”.", name=excerpt(name))
