"""The console's middleware: the person's language and zone, and security headers."""

from contextlib import suppress
from zoneinfo import ZoneInfo

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobs.errors import BadValueError
from jobs.i18n import current_language, languages, reading_in
from jobs.schedule.zones import find_zone
from jobs.web.middleware import varying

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


def zone_of(request: HTTPConnection) -> ZoneInfo:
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
            await self._app(scope, receive, varying("Cookie", send_with_headers))
