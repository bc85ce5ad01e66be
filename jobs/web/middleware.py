"""Middleware that every request passes through before it is routed."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobs.i18n import accepted_language, reading_in


def varying(header: str, send: Send) -> Send:
    """Return a `send` that tells caches that the answer depends on this header of the request."""

    async def send_with_vary(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if header not in headers.get("vary", "").split(", "):
                headers.add_vary_header(header)
        await send(message)

    return send_with_vary


class AcceptLanguage:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=list(scope.get("headers", ())))  # A lifespan event has no headers.
        with reading_in(accepted_language(headers.get("accept-language", ""))):
            await self._app(scope, receive, varying("Accept-Language", send))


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
