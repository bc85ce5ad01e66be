"""The console's middleware: the sub-path, the person's language and zone, and security headers."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import tzinfo
from urllib.parse import unquote

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobs.errors import BadValueError
from jobs.i18n import current_language, languages, reading_in
from jobs.schedule.zones import find_zone

LANGUAGE_COOKIE = "jobclock_language"
_ZONE_COOKIE = "jobclock_zone"  # console.js sets this cookie.

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def has_route(apps: Iterable[FastAPI], scope: Scope) -> bool:
    routes = (route for app in apps for route in app.routes)
    return any(route.matches(dict(scope))[0] is not Match.NONE for route in routes)


def zone_of(request: HTTPConnection) -> tzinfo:
    with suppress(BadValueError):
        return find_zone(request.cookies.get(_ZONE_COOKIE, "UTC"))
    return find_zone("UTC")


class BrowserSettings:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = HTTPConnection(scope)
        chosen = request.cookies.get(LANGUAGE_COOKIE, "")
        with reading_in(chosen if chosen in languages() else current_language(), zone_of(request)):
            await self._app(scope, receive, send_with_headers)


class SubPath:
    """Takes the path of PUBLIC_URL off each request, unless the proxy has done so already."""

    def __init__(self, app: ASGIApp, prefix: str, serves: Callable[[Scope], bool]) -> None:
        self._app, self._prefix, self._serves = app, prefix.encode(), serves

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The prefix may be a path of ours, such as /jobs, so the routes decide what was meant.
        path: bytes = scope["raw_path"]
        if path == self._prefix and not self._serves(scope):
            scope = _with_path(scope, b"/")
        elif path.startswith(self._prefix + b"/"):
            stripped = _with_path(scope, path.removeprefix(self._prefix))
            if self._serves({**stripped, "path": stripped["raw_path"].decode(errors="replace")}):
                scope = stripped
        await self._app(scope, receive, send)


def _with_path(scope: Scope, path: bytes) -> Scope:
    return {**scope, "raw_path": path, "path": unquote(path)}
