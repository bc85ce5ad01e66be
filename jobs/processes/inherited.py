"""The variables that a job takes from the service's environment with `inherit_env`."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from pydantic import SecretStr

from jobs.model.tolerance import classes_in
from jobs.settings import ClientSettings, Settings

_SETTING_PREFIX = "JOBCLOCK_"
_SECRET_SETTINGS = frozenset(
    _SETTING_PREFIX + name.upper()
    for name, field in (Settings.model_fields | ClientSettings.model_fields).items()
    if SecretStr in classes_in(field.annotation)
)
_NAME_OF_A_CREDENTIAL = re.compile(r"(TOKEN|SECRET|PASSWORD|(SECRET|ACCESS|API|PRIVATE)_KEY)$")
_SHORTEST_CREDENTIAL = 8  # A shorter value, such as "true", would be masked all over the output.
_PASSWORD_IN_URL = re.compile(r"://[^:/@]*:([^/@]+)@")
# These describe the service's user, and would be wrong for a job that has another.
_OF_THE_USER = ("HOME", "LOGNAME", "USER")


class Inherited(NamedTuple):
    env: dict[str, str]
    secrets: tuple[str, ...]
    """The values to mask in the output."""


def inherit(environment: Mapping[str, str], wanted: tuple[str, ...]) -> Inherited:
    """Each of `wanted` is a name, or a pattern such as `APP_*`."""
    env = {
        name: value
        for name, value in environment.items()
        if name in wanted or any(_matches(name, pattern) for pattern in wanted)
    }
    secrets = (secret for name, value in env.items() for secret in _secrets_in(name, value))
    return Inherited(env, tuple(secrets))


def _matches(name: str, pattern: str) -> bool:
    # Settings are read in any letter case.
    is_withheld = name.upper().startswith(_SETTING_PREFIX) or name in _OF_THE_USER
    return not is_withheld and fnmatchcase(name, pattern)


def _secrets_in(name: str, value: str) -> list[str]:
    guessed: list[str] = _PASSWORD_IN_URL.findall(value)
    if _NAME_OF_A_CREDENTIAL.search(name.upper()):
        guessed.append(value)
    certain = [value] if name.upper() in _SECRET_SETTINGS else []
    return certain + [text for text in guessed if len(text) >= _SHORTEST_CREDENTIAL]
