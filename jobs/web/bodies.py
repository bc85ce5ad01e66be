"""Receives a request's JSON body only once admin/ has checked the role and asks for it.

A route runs on one of a few threads, and must not keep it while a slow client sends. So the first
use of the body ends the route, the body is received without a thread, and the route runs again.
A route must therefore change nothing before it has used its body.
"""

import json
from collections.abc import Callable
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from jobs.errors import InvalidInputError, TooLargeError
from jobs.messages import message
from jobs.model import limits, refusals
from jobs.model.access import Actor
from jobs.model.validation import LazyInput
from jobs.web.body_sizes import BodySize, ValueCounter, check_bytes
from jobs.web.costly import CostlyWork

_RECEIVED = "jobclock.body"
_CHEAP_BYTES = 64 * limits.KIB


class BodyNeededError(Exception):
    def __init__(self, size: BodySize, actor: Actor) -> None:
        self.size, self.actor = size, actor


class BodiesOnDemand:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            return await self._app(dict(scope), receive, send)
        except BodyNeededError as needed:
            size, actor = needed.size, needed.actor
        request, counter = Request(scope, receive), ValueCounter(size.values)
        try:
            scope[_RECEIVED] = await read_body(request, size.bytes, actor, counter.add)
        except ClientDisconnect:
            return None
        except TooLargeError as error:
            # The route raises it, so that it is answered in the form of that route's errors.
            scope[_RECEIVED] = error.with_traceback(None)
        return await self._app(scope, receive, send)


def json_body(request: Request, size: BodySize, actor: Actor) -> LazyInput:
    def load() -> object:
        received = request.scope.get(_RECEIVED)
        if received is None:
            raise BodyNeededError(size, actor)
        if isinstance(received, Exception):
            raise received
        return _parsed(received)

    return LazyInput(load)


async def read_body(
    request: Request, limit: int, actor: Actor | None, check: Callable[[bytes], None] | None = None
) -> bytearray:
    """Receive a body of at most `limit` bytes. `check` sees each piece and may refuse it."""
    check_bytes(int(request.headers.get("content-length", 0)), limit)
    body = bytearray()
    async for piece in request.stream():
        body += piece
        check_bytes(len(body), limit)
        if actor and len(body) > _CHEAP_BYTES:
            await CostlyWork.of(request).begin_large_body(actor)
        if check:
            check(piece)
    return body


def _parsed(body: bytearray) -> Any:
    """Parse the body as JSON whatever its Content-Type, so that `curl -d` works.

    An empty body counts as `{}`.
    """
    if not body or body.isspace():
        return {}
    try:
        # The hooks change nothing. They are written in Python so that other threads get to run
        # while a large body is parsed.
        return json.loads(body, object_hook=lambda each: each, parse_int=lambda text: int(text))
    except json.JSONDecodeError as error:
        refusal = message(
            "bad_json_body",
            "The body is not valid JSON: see line {line}, column {column}.",
            line=error.lineno,
            column=error.colno,
        )
    except RecursionError:
        refusal = message(
            "too_deep", "Values can be nested {limit} deep at most.", limit=limits.NESTING
        )
    except ValueError:
        refusal = refusals.NOT_JSON
    raise InvalidInputError.at("body", refusal)
