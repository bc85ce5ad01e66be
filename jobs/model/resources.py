"""The teams, calendars, channels and secrets of a set of jobs, together called resources."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from jobs.errors import BadValueError
from jobs.messages import message
from jobs.model.alerts import ChannelSettings, ChannelUrl
from jobs.model.base import Input
from jobs.model.calendars import Blackouts
from jobs.model.fields import Line, Value, VariableName, checked_key, when_new
from jobs.model.teams import TeamSettings

Section = Literal["teams", "calendars", "channels", "secrets"]
SECTIONS: tuple[Section, ...] = ("teams", "calendars", "channels", "secrets")

VALUE_NOT_READ = message(
    "value_not_read",
    "The service reads no from_env or from_file for a request. Use “jobclock apply”.",
)


class Owned(Input):
    source: Line | None = None
    """Its own source, in a set that comes from several."""


class Confidential(Input):
    """Says where a value is. With none of these, the one that is stored stays."""

    from_env: VariableName | None = Field(None, examples=["DB_PASSWORD"])
    """A variable of whoever applies the file."""
    from_file: Line | None = Field(None, examples=["/run/secrets/db"])
    """A file that whoever applies the job file can read."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        given = [self.from_env, self.from_file, getattr(self, "value", None)]
        if len(given) - given.count(None) > 1:
            raise BadValueError(message("two_places", "Give only one of from_env and from_file."))
        if self.from_env and self.from_env.startswith("$"):
            raise BadValueError(message("dollar_in_name", "Write the variable's name without $."))
        return self


class TeamEntry(TeamSettings, Owned):
    """A team in a set."""


def _channel_name(name: str) -> str:
    return "/".join(checked_key(part) for part in name.split("/", 1))


ChannelName = Annotated[Line, when_new(_channel_name)]
"""A channel's name, or its team's name, a slash and its name."""


class CalendarEntry(Blackouts, Owned):
    """A calendar in a set."""


def _as_mapping(url: object) -> object:
    return {"value": url} if isinstance(url, str) else {} if url is None else url


class UrlEntry(Confidential):
    value: ChannelUrl | None = Field(None, repr=False)


class ChannelEntry(ChannelSettings, Owned):
    """A channel in a set."""

    url: Annotated[UrlEntry, BeforeValidator(_as_mapping, UrlEntry | str)] = UrlEntry()
    """An Apprise URL, or where to find it."""


class SecretEntry(Confidential, Owned):
    """A secret in a set."""

    value: Value | None = Field(None, repr=False)
    """Only a request may have the value itself. A job file says where it is."""
