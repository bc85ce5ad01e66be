"""Checks a request before a page sees it: who sent it, its size, and its form's token."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from jobs.errors import ForbiddenError
from jobs.messages import message
from jobs.model import limits
from jobs.model.access import Role
from jobs.web.bodies import read_body
from jobs.web.body_sizes import LONG_TEXTS, MANY_JOBS, ONE_JOB, SMALL, check_values
from jobs.web.console.request import ConsoleRequest
from jobs.web.costly import CostlyWork

_SIGNED_OUT_BYTES = 128 * limits.KIB
_NON_ADMINS_BYTES = 256 * limits.KIB
_MOST_FIELDS = 2 * max(limits.PAGE_ITEMS, limits.VARIABLES)
# A job's four longest fields can have an escape for each of their bytes, and each is slow to read.
_MOST_ESCAPES = 5_000_000


async def identify(http: Request) -> ConsoleRequest:
    request = http.state.console_request = ConsoleRequest(http)
    request.user = await run_in_threadpool(request.admin.sign_ins.actor_of, request.session_key)
    return request


async def _anyone(request: Annotated[ConsoleRequest, Depends(identify)]) -> ConsoleRequest:
    limit = _usual_limit(request) if request.user else _SIGNED_OUT_BYTES
    return await _with_form(request, limit)


async def _signed_in(request: Annotated[ConsoleRequest, Depends(identify)]) -> ConsoleRequest:
    return await _with_form(request, _usual_limit(request))


def _large_form(role: Role, limit: int) -> Callable[[ConsoleRequest], Awaitable[ConsoleRequest]]:
    """Return a guard that accepts a large form, but only from someone with this role.

    The form is read before admin/ checks the role, so the guard has to check it too.
    """

    async def guard(request: Annotated[ConsoleRequest, Depends(identify)]) -> ConsoleRequest:
        request.actor.require(role)
        return await _with_form(request, limit)

    return guard


async def _previewing(request: Annotated[ConsoleRequest, Depends(identify)]) -> ConsoleRequest:
    """Accept a preview's form from any user, but a whole job's form only from an admin."""
    is_admin = request.actor.has(Role.ADMIN)
    return await _with_form(request, ONE_JOB.bytes if is_admin else _NON_ADMINS_BYTES)


def _usual_limit(request: ConsoleRequest) -> int:
    return SMALL.bytes if request.actor.has(Role.ADMIN) else _NON_ADMINS_BYTES


async def _with_form(request: ConsoleRequest, limit: int) -> ConsoleRequest:
    if request.http.method == "POST":
        body = await read_body(request.http, limit, request.user)
        # Starlette's parser is a coroutine that would keep the server from answering others.
        request.form = await run_in_threadpool(lambda: asyncio.run(_parsed(request.http, body)))
        _refuse_forgery(request)
    return request


async def _parsed(http: Request, body: bytearray) -> FormData:
    if not http.headers.get("content-type", "").lower().startswith("multipart/"):
        check_values(body.count(b"&"), _MOST_FIELDS)
        check_values(body.count(b"%"), _MOST_ESCAPES)

    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": bytes(body)}

    return await Request(http.scope, replay).form(
        max_files=1, max_fields=_MOST_FIELDS, max_part_size=len(body)
    )


def _refuse_forgery(request: ConsoleRequest) -> None:
    # A neighbouring host can plant a cookie and so know its token, but the browser's Sec-Fetch-Site
    # header reveals where the form came from.
    from_here = request.http.headers.get("sec-fetch-site") not in ("cross-site", "same-site")
    sent = request.form_text("form_token").encode(errors="replace")
    if not (from_here and hmac.compare_digest(sent, request.form_token.encode())):
        raise ForbiddenError(
            message("stale_form", "This form has expired. Go back, reload the page and try again.")
        )


Anyone = Annotated[ConsoleRequest, Depends(_anyone)]
SignedIn = Annotated[ConsoleRequest, Depends(_signed_in)]
WithParams = Annotated[ConsoleRequest, Depends(_large_form(Role.OPERATOR, LONG_TEXTS.bytes))]
WithCalendar = Annotated[ConsoleRequest, Depends(_large_form(Role.ADMIN, SMALL.bytes))]
WithJob = Annotated[ConsoleRequest, Depends(_large_form(Role.ADMIN, ONE_JOB.bytes))]
WithJobFile = Annotated[ConsoleRequest, Depends(_large_form(Role.ADMIN, MANY_JOBS.bytes))]
Previewing = Annotated[ConsoleRequest, Depends(_previewing)]


async def _calculating(request: Previewing) -> AsyncIterator[None]:
    async with CostlyWork.of(request.http).calculations:
        yield


CALCULATION = Depends(_calculating, scope="function")
"""A page that calculates many due times depends on this, so that only one runs at a time."""
