"""Tells an outside monitor that this node is healthy, since a dead scheduler cannot alert."""

from collections.abc import Callable
from datetime import timedelta

from jobs.log import log
from jobs.store.database import Database

_TIMEOUT_SECONDS = 5


class Pinger:
    def __init__(
        self, database: Database, url: str, is_healthy: Callable[[], bool], *, every: timedelta
    ) -> None:
        self._database, self._url, self._is_healthy = database, url, is_healthy
        self._every = every.total_seconds()

    def step(self) -> float:
        import httpx

        self._database.ping()
        if self._is_healthy():
            # The URL is a secret, and httpx's errors quote it.
            try:
                answer = httpx.get(self._url, timeout=_TIMEOUT_SECONDS, follow_redirects=True)
            except httpx.HTTPError as error:
                log.warning("ping.failed", type=type(error).__name__)
            else:
                if answer.is_error:
                    log.warning("ping.failed", status=answer.status_code)
        return self._every
