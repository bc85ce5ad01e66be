"""Turns the path that a proxy sends into the one that the client meant.

A proxy that takes a sub-path off, as nginx does, also decodes the rest. The name `reports%2Fdaily`
then arrives as the two segments `reports/daily`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import ASGIApp, Receive, Scope, Send

from jobs.errors import NotFoundError
from jobs.messages import message
from jobs.settings import Settings
from jobs.web.problems import problem

API_PREFIX = "/api/v1"

_SENT_PATH = "jobclock-path"
_SPLIT_NAME = re.compile(rb"(/api/v1/(?!runs/)\w+/|/jobs/)([^/]+(?:/[^/]+)+)")
_MOST_SEGMENTS_AFTER_NAME = 2
_PATH_CHANGED = message(
    "path_changed",
    "A proxy has changed the name in this address. Use the job's id, or have the proxy pass the "
    "path on as it is.",
)

Matcher = Callable[[Scope], Match]


def public_prefix(settings: Settings) -> str:
    """Return the sub-path under which people reach the service."""
    return quote(urlsplit(settings.public_url or "").path, safe="/%")


def best_match(apps: Iterable[FastAPI], scope: Scope) -> Match:
    """Say whether a route has the request's path and method, only its path, or neither."""
    method = "GET" if scope["method"] == "HEAD" else scope["method"]
    found = (route.matches({**scope, "method": method})[0] for app in apps for route in app.routes)
    return max(found, key=lambda match: match.value)


class RestorePath:
    """Sets the path for the router, in which %2F stays escaped. `PathName` undoes that."""

    def __init__(self, app: ASGIApp, prefix: str, match: Matcher) -> None:
        self._app, self._prefix, self._match = app, prefix.encode(), match

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if sent := Headers(scope=scope).get(_SENT_PATH):
            restored = self._as_sent(scope, API_PREFIX.encode() + sent.encode("latin-1"))
            if restored is None:
                return await problem(NotFoundError(_PATH_CHANGED))(scope, receive, send)
        else:
            restored = self._with_whole_name(self._without_prefix(scope))
        return await self._app(restored, receive, send)

    def _as_sent(self, scope: Scope, sent: bytes) -> Scope | None:
        """Use the path that the client repeats in a header, unless another one has arrived.

        Only the slashes may differ, so the header cannot get round the proxy's rules for paths.
        """
        is_same = _plain(scope["raw_path"]) in (_plain(sent), _plain(self._prefix + sent))
        return with_path(scope, sent) if is_same else None

    def _without_prefix(self, scope: Scope) -> Scope:
        # The prefix may be a path of ours, such as /jobs, so the routes decide what was meant.
        path: bytes = scope["raw_path"]
        whole = with_path(scope, path)
        if self._prefix and path == self._prefix and not self._has_route(whole):
            return with_path(scope, b"/")
        if self._prefix and path.startswith(self._prefix + b"/"):
            stripped = with_path(scope, path.removeprefix(self._prefix))
            if self._has_route(self._with_whole_name(stripped)):
                return stripped
        return whole

    def _with_whole_name(self, scope: Scope) -> Scope:
        """Join the segments of a name again, if the path has no route as it is."""
        split = _SPLIT_NAME.fullmatch(scope["raw_path"])
        if not split or self._has_route(scope):
            return scope
        joined = (with_path(scope, split[1] + rest) for rest in _readings(split[2]))
        return next((each for each in joined if self._match(each) is Match.FULL), scope)

    def _has_route(self, scope: Scope) -> bool:
        return self._match(scope) is not Match.NONE


def _readings(rest: bytes) -> Iterator[bytes]:
    """Yield `a%2Fb/why` and then `a%2Fb%2Fwhy` for `a/b/why`."""
    for after_name in range(_MOST_SEGMENTS_AFTER_NAME, -1, -1):
        name, *after = rest.rsplit(b"/", after_name)
        yield b"/".join([name.replace(b"/", b"%2F"), *after])


def _plain(path: bytes) -> bytes:
    return re.sub(rb"/+", b"/", unquote_to_bytes(path))


def with_path(scope: Scope, raw_path: bytes) -> dict[str, Any]:
    # A slash or a percent sign is escaped once more, so that it survives this decoding.
    path = unquote(re.sub(r"%(2[Ff5])", r"%25\1", raw_path.decode(errors="replace")))
    return {**scope, "raw_path": raw_path, "path": path}
