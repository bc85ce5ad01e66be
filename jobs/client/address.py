"""Which service a client talks to, and with which token."""

from dataclasses import dataclass, field

from jobs.errors import UnauthorizedError, UnavailableError
from jobs.home import ADMIN_TOKEN, SERVICE_URL
from jobs.messages import message
from jobs.settings import ClientSettings


@dataclass(frozen=True)
class Address:
    url: str
    token: str = field(repr=False)
    local: bool
    """Whether this is the service that uses this machine's data folder."""


def find_address(url: str | None, token: str | None) -> Address:
    """Find the service. What is not given comes from the environment or the data folder."""
    settings = ClientSettings.load(url=url, token=token)
    home = settings.data_folder
    # If both the URL and the token are given, the data folder need not even be readable.
    local_url = None if settings.url and settings.token else home.read(SERVICE_URL)
    url = (settings.url or local_url or "").strip().rstrip("/")
    if not url:
        raise UnavailableError(
            message(
                "no_service",
                "No service is running with the data folder {path}. Start one with "
                "“jobclock serve”, or set JOBCLOCK_URL and JOBCLOCK_TOKEN.",
                path=str(home.path),
            )
        )
    local = url == local_url
    # The admin token of this machine goes to no other address.
    secret = settings.token or (settings.admin_token if local else None)
    token = secret.get_secret_value() if secret else home.read(ADMIN_TOKEN) if local else None
    if not token:
        raise UnauthorizedError(
            message("no_token", "Set JOBCLOCK_TOKEN to a token of the service at {url}.", url=url)
        )
    return Address(url, token.strip(), local)
