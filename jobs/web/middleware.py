"""Middleware that every request passes through before it is routed."""

import re
from urllib.parse import unquote

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobs.i18n import accepted_language, reading_in


class AcceptLanguage:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=list(scope.get("headers", ())))  # A lifespan event has no headers.
        with reading_in(accepted_language(headers.get("accept-language", ""))):
            await self._app(scope, receive, send)


class EscapedSlashes:
    """Keeps %2F escaped for the router, since a name may hold a slash. `PathName` undoes it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["raw_path"].decode(errors="replace")
            # A slash or a percent sign is escaped once more, so that it survives this decoding.
            scope["path"] = unquote(re.sub(r"%(2[Ff5])", r"%25\1", path))
        await self._app(scope, receive, send)


class DiscardUnreadBody:
    """Sends an answer at once, but ends it only when the client has sent all of its body.

    Closing a connection with unread data resets it, and the client would lose the answer.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
        end_withheld = False

        async def receive_and_note() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_all_but_the_end(message: Message) -> None:
            nonlocal end_withheld
            if unread and message["type"] == "http.response.body" and not message.get("more_body"):
                message, end_withheld = {**message, "more_body": True}, True
            await send(message)

        await self._app(scope, receive_and_note, send_all_but_the_end)
        if end_withheld:
            while unread:
                await receive_and_note()
            await send({"type": "http.response.body"})
