"""Signing in through the provider."""

import json
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import TYPE_CHECKING

from fastapi import Response
from fastapi.responses import RedirectResponse
from pydantic import TypeAdapter

from jobs.errors import (
    ForbiddenError,
    JobclockError,
    NotFoundError,
    UnauthorizedError,
    UnavailableError,
)
from jobs.messages import message
from jobs.model import limits, refusals
from jobs.web.console import cookies
from jobs.web.console.guards import Anyone
from jobs.web.console.request import ConsoleRequest, local_path
from jobs.web.console.router import ConsoleRouter
from jobs.web.dependencies import base_url_of

if TYPE_CHECKING:
    from jobs.web.console.provider import Provider

router = ConsoleRouter()

_CALLBACK = "/sign-in/callback"


@router.get("/sign-in/provider")
def begin_sign_on(request: Anyone, next: str = "/") -> Response:
    base = request.admin.settings.public_url or base_url_of(request.http)
    try:
        url, begun = _provider(request).begin(base + _CALLBACK)
    except (UnauthorizedError, UnavailableError) as error:
        return _sign_in_page(request, error, next)
    # The cookie is sealed, so any node can finish what another has begun.
    sealed = request.admin.vault.seal(json.dumps([local_path(next)[: limits.KIB], *begun]))
    response = RedirectResponse(url, HTTPStatus.SEE_OTHER)
    return request.set_cookie(
        response, cookies.SIGN_ON, sealed.rstrip("="), cookies.SIGN_ON_LIFETIME
    )


@router.get(_CALLBACK)
def finish_sign_on(request: Anyone) -> Response:
    provider, (wanted, *parts) = _provider(request), _from_cookie(request)
    from jobs.web.console.provider import BegunSignOn, refused

    try:
        if not parts or request.asked("state") != BegunSignOn(*parts).state:
            raise UnauthorizedError(
                message(
                    "sign_on_not_begun",
                    "This sign-on was not begun in this browser, or took too long. Try again.",
                )
            )
        if not request.asked("code"):
            raise refused(request.asked("error"))
        secret = request.admin.sign_on.admit(
            provider.finish(BegunSignOn(*parts), request.asked("code"))
        )
        response = request.set_session_cookie(request.redirect(wanted), secret)
    except (ForbiddenError, UnauthorizedError, UnavailableError) as error:
        response = _sign_in_page(request, error, wanted)
    return request.set_cookie(response, cookies.SIGN_ON, "", timedelta())


def _provider(request: ConsoleRequest) -> "Provider":
    if request.config.provider is None:
        raise NotFoundError(refusals.NO_SUCH_ADDRESS)
    return request.config.provider


def _from_cookie(request: ConsoleRequest) -> list[str]:
    """Return the page that was wanted, and then the parts of the sign-on, if there is one."""
    with suppress(JobclockError, ValueError):
        sealed = request.http.cookies.get(cookies.SIGN_ON, "")
        parts = json.loads(request.admin.vault.unseal("sign-on", sealed + "=" * (-len(sealed) % 4)))
        return TypeAdapter(list[str]).validate_python(parts)
    return ["/"]


def _sign_in_page(request: ConsoleRequest, error: JobclockError, next: str) -> Response:
    request.error, request.error_is_shown = error, True
    return request.render("sign_in", users_exist=True, next=next, carried=[], refusal=error)
