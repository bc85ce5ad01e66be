"""Answers HEAD wherever GET is answered, and names a path's methods in each 405."""

from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobs.web.paths import Matcher

_WAS_HEAD = "jobclock.head"
_CHANGING_METHODS = ("POST", "PUT", "PATCH", "DELETE")


def was_head(scope: Scope) -> bool:
    return _WAS_HEAD in scope


class Methods:
    def __init__(self, app: ASGIApp, match: Matcher) -> None:
        self._app, self._match = app, match

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "HEAD":
            # The server keeps its own scope, which still says HEAD, and so drops the body.
            scope = {**scope, "method": "GET", _WAS_HEAD: True}

        async def send_with_allow(message: Message) -> None:
            if message.get("status") == HTTPStatus.METHOD_NOT_ALLOWED:
                MutableHeaders(scope=message)["Allow"] = ", ".join(self._allowed(scope))
            await send(message)

        await self._app(dict(scope), receive, send_with_allow)

    def _allowed(self, scope: Scope) -> list[str]:
        """Return every method of this path. Starlette names only those of its first route."""

        def matches(method: str) -> bool:
            return self._match({**scope, "method": method}) is Match.FULL

        reading = ["GET", "HEAD"] if matches("GET") else []
        if matches(scope["method"]):  # The static files match any method, and refuse it later.
            return reading
        return [*reading, *filter(matches, _CHANGING_METHODS)]
