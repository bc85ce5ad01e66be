"""The settings of a service and of its clients. Each is also a JOBCLOCK_* variable."""

import json
import os
import socket
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from jobs.errors import BadValueError, InvalidInputError, Problem
from jobs.home import DATABASE, Home
from jobs.messages import Message, excerpt, message
from jobs.model import limits, refusals
from jobs.model.access import Role
from jobs.model.fields import Duration, PositiveDuration, SearchText
from jobs.model.pydantic_errors import problems_of
from jobs.schedule.zones import find_zone, local_zone_name

_PREFIX = "JOBCLOCK_"
# Kubernetes and Docker's links set NAME_PORT to such an address for each service called NAME. None
# of their other variables has the name of a setting.
_LINK_SCHEMES = ("tcp://", "udp://", "sctp://")


def _words(value: object) -> object:
    if isinstance(value, str):
        value = [value]
    if isinstance(value, list):
        return [word.strip() for item in value for word in item.split(",") if word.strip()]
    return value


def _mapping(value: object) -> object:
    """Read a mapping from JSON, or from text like `groovy=/opt/groovy/bin/groovy,php=php -f`."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("{"):
        return json.loads(value)
    pairs = (pair.split("=", 1) for pair in value.split(","))
    return {name.strip(): program for name, program in pairs}


def _unless_link(port: object) -> object:
    if isinstance(port, str) and port.startswith(_LINK_SCHEMES):
        raise PydanticUseDefault
    return port


def _web_address(url: SecretStr) -> SecretStr:
    TypeAdapter(HttpUrl).validate_python(url.get_secret_value())
    return url


def _issuer(url: str) -> str:
    address = TypeAdapter(HttpUrl).validate_python(url)
    if address.scheme != "https" and address.host not in ("localhost", "127.0.0.1", "[::1]"):
        raise BadValueError(message("issuer_not_https", "This must begin with https://"))
    return url


class _FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default_factory=lambda: user_data_path("jobclock")
    )
    admin_token: SecretStr | None = None

    @classmethod
    def load(cls, **options: Any) -> Self:
        """Read the settings from the environment. Each option that is not None overrides it."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            raise InvalidInputError(
                Problem(problem.message, _PREFIX + problem.field.upper())
                for problem in problems_of(error.errors())
            ) from None

    @property
    def data_folder(self) -> Home:
        return Home(self.home)


class ClientSettings(_FromEnvironment):
    url: str | None = None
    token: SecretStr | None = None


class Settings(_FromEnvironment):
    db: SecretStr | None = None
    secret_key: SecretStr | None = None
    timezone: Annotated[str, AfterValidator(lambda name: find_zone(name).key)] = Field(
        default_factory=local_zone_name
    )

    web: bool = True
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535), BeforeValidator(_unless_link)] = 8080
    public_url: Annotated[str, AfterValidator(lambda url: url.rstrip("/"))] | None = None

    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str | None = Field(None, validate_default=True)
    oidc_client_secret: SecretStr | None = None
    oidc_scopes: str = "openid profile email"
    oidc_groups_claim: str = "groups"
    oidc_groups: Annotated[dict[str, Role], NoDecode, BeforeValidator(_mapping)] = Field(
        default_factory=dict
    )

    node: SearchText = Field(default_factory=socket.gethostname)
    labels: Annotated[list[SearchText], NoDecode, BeforeValidator(_words)] = Field(
        default_factory=list
    )
    slots: int = Field(32, ge=0, le=4096)
    address: str = Field(default_factory=socket.gethostname)
    interpreters: Annotated[dict[str, str | list[str]], NoDecode, BeforeValidator(_mapping)] = (
        Field(default_factory=dict)
    )

    poll_interval: PositiveDuration = timedelta(seconds=1)
    node_timeout: PositiveDuration = timedelta(seconds=60)
    shutdown_grace: Duration = timedelta(seconds=30)
    survival: PositiveDuration = timedelta(minutes=10)
    retention: PositiveDuration = timedelta(days=30)
    output_limit: int = Field(limits.MIB, ge=limits.KIB, le=64 * limits.MIB)

    ping_url: Annotated[SecretStr, AfterValidator(_web_address)] | None = None
    ping_interval: PositiveDuration = timedelta(seconds=60)
    metrics_jobs: int = Field(1000, ge=0, le=limits.JOBS_PER_APPLY)

    log_format: Literal["text", "json"] = "text"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"

    @field_validator("oidc_client_id")
    @classmethod
    def _given_with_an_issuer(cls, client_id: str | None, info: ValidationInfo) -> str | None:
        if info.data.get("oidc_issuer") and not client_id:
            raise BadValueError(refusals.REQUIRED)
        return client_id

    @property
    def database_url(self) -> str:
        if self.db:
            return self.db.get_secret_value()
        return f"sqlite:///{quote(str(self.home / DATABASE))}"


def variables_of(kind: type[BaseSettings]) -> set[str]:
    return {_PREFIX + name.upper() for name in kind.model_fields}


def ignored_variables() -> list[Message]:
    """Return a warning for each variable that has a setting's name, but was not meant as one."""
    port = os.environ.get("JOBCLOCK_PORT", "")
    if not port.startswith(_LINK_SCHEMES):
        return []
    return [
        message(
            "port_is_link",
            "JOBCLOCK_PORT is ignored: “{value}” is the address that Kubernetes or Docker sets for "
            "a service called jobclock. Choose a port with --port.",
            value=excerpt(port),
        )
    ]
