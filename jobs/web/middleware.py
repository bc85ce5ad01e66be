"""What every request gets before it is routed."""

import re
from urllib.parse import unquote

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from jobs.i18n import accepted_language, reading_in


class ReadersLanguage:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=list(scope.get("headers", ())))  # A lifespan event has none.
        with reading_in(accepted_language(headers.get("accept-language", ""))):
            await self._app(scope, receive, send)


class EscapedSlashes:
    """Keeps %2F escaped for the router, since a name may hold a slash. `PathName` undoes it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["raw_path"].decode(errors="replace")
            # Escaped once more, a slash or a percent sign survives one decoding.
            scope["path"] = unquote(re.sub(r"%(2[Ff5])", r"%25\1", path))
        await self._app(scope, receive, send)
