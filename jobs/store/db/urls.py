"""Reads a database's URL, and prints it without its password."""

import re
from typing import Any
from urllib.parse import quote

from sqlalchemy import URL, Engine, make_url
from sqlalchemy.exc import ArgumentError

from jobs.errors import AT_SIGN_IN_PASSWORD, SetupError
from jobs.messages import message

BAD_URL = message(
    "bad_database_url",
    "The database URL must look like sqlite:///path/to/file.db or "
    "postgresql+psycopg://user@host/database.",
)
# Without these, a connection whose peer has vanished blocks its thread for many minutes.
_POSTGRES_DEFAULTS = {
    "application_name": "jobclock",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
# The user and the password are matched as SQLAlchemy does, so a comma in them is left alone.
_HOST_LIST = re.compile(r"postgres[\w+]*://(?:[^:/]*(?::[^@]*)?@)?+(?P<hosts>[^/?]*,[^/?]*)")
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::(?P<port>[0-9]+))?")


def parse_url(text: str) -> URL:
    """The error never quotes `text`, which may hold a password."""
    try:
        url = _make_url(text.strip())
    except (ArgumentError, ValueError):
        raise SetupError(BAD_URL) from None
    if "@" in (url.host or ""):  # The driver's error would show the password's rest.
        raise SetupError(AT_SIGN_IN_PASSWORD)
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        defaults = dict(_POSTGRES_DEFAULTS)
        if _has_several_hosts(url):  # Otherwise libpq takes the first that answers, even a standby.
            defaults["target_session_attrs"] = "read-write"
        return url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    if url.drivername in ("sqlite", "sqlite+pysqlite") and url.database not in (
        None,
        "",
        ":memory:",
    ):
        return url
    raise SetupError(BAD_URL)


def printed_url(engine: Engine) -> str:
    """Of the query, only the hosts and ports are shown, since it can hold a password."""
    url = engine.url
    options: Any = engine.dialect.create_connect_args(url)[1]
    hosts, ports = (str(options.get(name, "")).split(",") for name in ("host", "port"))
    if len(ports) == 1:
        ports *= len(hosts)
    addresses = ",".join(
        (f"[{host}]" if ":" in host else quote(host, safe="")) + (f":{port}" if port else "")
        for host, port in zip(hosts, ports, strict=False)
    )
    start = URL.create(url.drivername, url.username, url.password).render_as_string()
    return start + addresses + (f"/{url.database}" if url.database else "")


def _make_url(text: str) -> URL:
    """SQLAlchemy cannot read libpq's `a:5432,b:5432`, so such a list moves to the query."""
    found = _HOST_LIST.match(text)
    # SQLAlchemy does read `a,b` and `a,b:6432`, where the one port is that of every host.
    if not found or ":" not in found["hosts"].rpartition(",")[0]:
        return make_url(text)
    if "@" in found["hosts"]:
        raise SetupError(AT_SIGN_IN_PASSWORD)
    hosts, ports = [], []
    for each in found["hosts"].split(","):
        if not (address := _ADDRESS.fullmatch(each)):
            raise SetupError(BAD_URL)
        hosts.append(address["ipv6"] or address["name"])
        ports.append(address["port"] or "")
    url = make_url(text[: found.start("hosts")] + text[found.end("hosts") :])
    return url.set(query={"host": ",".join(hosts), "port": ",".join(ports), **url.query})


def _has_several_hosts(url: URL) -> bool:
    hosts = url.normalized_query.get("host") or [url.host or ""]
    return "," in ",".join(hosts)
