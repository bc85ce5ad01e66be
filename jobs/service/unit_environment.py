"""Chooses the variables that a systemd unit gets, and tells the secret ones from the others."""

import re
from collections.abc import Mapping

from jobs.settings import ClientSettings, Settings, variables_of
from jobs.store.db.urls import parse_url

# The service, its libraries or its scripts read these, and systemd would not pass them on.
_KEPT = re.compile(
    r"JOBCLOCK_\w+|PATH|LANG|LANGUAGE|LC_\w+|TZ|TZDIR|PYTHONTZPATH|(SQLITE_)?TMPDIR"
    r"|PYTHONPATH|LD_LIBRARY_PATH|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
    r"|(?i:(http|https|all|no)_proxy)|PG[A-Z]+|KRB5_CONFIG|KRB5_CLIENT_KTNAME"
)
_SECRET_SETTINGS = {"JOBCLOCK_SECRET_KEY", "JOBCLOCK_ADMIN_TOKEN", "JOBCLOCK_PING_URL"}
_SECRET_NAME = re.compile(r"password|secret|scram", re.IGNORECASE)


def split_environment(environment: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the variables for the unit, which anyone can read, and those for its private file."""
    for_clients = variables_of(ClientSettings) - variables_of(Settings)
    public: dict[str, str] = {}
    secret: dict[str, str] = {}
    for name, value in sorted(environment.items()):
        if value and _KEPT.fullmatch(name) and name not in for_clients:
            (secret if is_secret(name, value) else public)[name] = value
    return public, secret


def is_secret(name: str, value: str) -> bool:
    if name == "JOBCLOCK_DB":
        url = parse_url(value)
        return bool(url.password) or any(map(_SECRET_NAME.search, url.query))
    # A variable that is no setting may be a plugin's, and nothing says what it holds.
    if name in _SECRET_SETTINGS or (
        name.startswith("JOBCLOCK_") and name not in variables_of(Settings)
    ):
        return True
    may_be_url = name.upper().endswith(("_PROXY", "_URL"))
    return bool(_SECRET_NAME.search(name) or (may_be_url and "@" in value))
