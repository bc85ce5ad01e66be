"""Tells an outside monitor that this node is healthy, since a dead scheduler cannot alert."""

import re
from collections.abc import Callable
from datetime import timedelta

from jobclock.tls import tls_context
from jobs.log import log
from jobs.store.store import Store

_TIMEOUT_SECONDS = 5
_LOOK_AGAIN_SECONDS = 1
# Monitors can ignore a ping and still answer 200. Healthchecks then says "OK (not found)" or
# "OK (rate limited)", and others send JSON with "ok": false.
_IGNORED = re.compile(rb'\AOK \([a-z ]{1,40}\)|"ok"\s*:\s*false')


class Pinger:
    def __init__(
        self, store: Store, url: str, is_healthy: Callable[[], bool], *, every: timedelta
    ) -> None:
        self._store, self._url, self._is_healthy = store, url, is_healthy
        self._every = every.total_seconds()

    def step(self) -> float:
        self._store.ping()
        if not self._is_healthy():
            # An outage may just have ended, and a whole interval more could alarm the monitor.
            return min(self._every, _LOOK_AGAIN_SECONDS)
        self._ping()
        return self._every

    def _ping(self) -> None:
        import httpx

        try:
            with httpx.stream(
                "GET",
                self._url.strip(),
                timeout=_TIMEOUT_SECONDS,
                follow_redirects=True,
                verify=tls_context(),
            ) as answer:
                if not answer.is_success:
                    log.warning("ping.failed", status=answer.status_code)
                elif ignored := _IGNORED.search(next(answer.iter_bytes(), b"")):
                    log.warning(
                        "ping.failed", status=answer.status_code, answer=ignored[0].decode()
                    )
        except Exception as error:  # A bad URL or proxy is no HTTPError, and no fault of the node.
            # Only its type is logged, since its text could quote the URL, which is a secret.
            log.warning("ping.failed", type=type(error).__name__)
