"""What a request must pass before a page sees it: who sent it, its size, and its form's token."""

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
from jobs.web.console.request import Visit
from jobs.web.costly import CostlyWork

_STRANGERS_BYTES = 128 * limits.KIB
_NON_ADMINS_BYTES = 256 * limits.KIB
_MOST_FIELDS = 2 * max(limits.PAGE_ITEMS, limits.VARIABLES)
# A job's four longest fields can have an escape for each of their bytes, and each is slow to read.
_MOST_ESCAPES = 5_000_000


async def identify(request: Request) -> Visit:
    visit = request.state.visit = Visit(request)
    visit.user = await run_in_threadpool(visit.admin.sign_ins.actor_of, visit.secret)
    return visit


async def _anyone(visit: Annotated[Visit, Depends(identify)]) -> Visit:
    limit = _usual_limit(visit) if visit.user else _STRANGERS_BYTES
    return await _with_form(visit, limit)


async def _signed_in(visit: Annotated[Visit, Depends(identify)]) -> Visit:
    return await _with_form(visit, _usual_limit(visit))


def _large_form(role: Role, limit: int) -> Callable[[Visit], Awaitable[Visit]]:
    """A form's token is checked before admin/ is asked, so the page must name its role too."""

    async def guard(visit: Annotated[Visit, Depends(identify)]) -> Visit:
        visit.actor.require(role)
        return await _with_form(visit, limit)

    return guard


async def _previewing(visit: Annotated[Visit, Depends(identify)]) -> Visit:
    """Anyone may ask for a preview, but only an admin has a whole job's form to send."""
    is_admin = visit.actor.has(Role.ADMIN)
    return await _with_form(visit, ONE_JOB.bytes if is_admin else _NON_ADMINS_BYTES)


def _usual_limit(visit: Visit) -> int:
    return SMALL.bytes if visit.actor.has(Role.ADMIN) else _NON_ADMINS_BYTES


async def _with_form(visit: Visit, limit: int) -> Visit:
    if visit.request.method == "POST":
        body = await read_body(visit.request, limit, visit.user)
        # Starlette's parser is a coroutine that would keep the server from answering others.
        visit.form = await run_in_threadpool(lambda: asyncio.run(_parsed(visit.request, body)))
        _refuse_forgery(visit)
    return visit


async def _parsed(request: Request, body: bytearray) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/"):
        check_values(body.count(b"&"), _MOST_FIELDS)
        check_values(body.count(b"%"), _MOST_ESCAPES)

    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": bytes(body)}

    return await Request(request.scope, replay).form(
        max_files=1, max_fields=_MOST_FIELDS, max_part_size=len(body)
    )


def _refuse_forgery(visit: Visit) -> None:
    # A neighbouring host can plant a cookie, and so know its token; the browser gives it away.
    from_here = visit.request.headers.get("sec-fetch-site") not in ("cross-site", "same-site")
    sent = visit.typed("form_token").encode(errors="replace")
    if not (from_here and hmac.compare_digest(sent, visit.form_token.encode())):
        raise ForbiddenError(
            message("stale_form", "This form has expired. Go back, reload the page and try again.")
        )


Anyone = Annotated[Visit, Depends(_anyone)]
SignedIn = Annotated[Visit, Depends(_signed_in)]
WithParams = Annotated[Visit, Depends(_large_form(Role.OPERATOR, LONG_TEXTS.bytes))]
WithCalendar = Annotated[Visit, Depends(_large_form(Role.ADMIN, SMALL.bytes))]
WithJob = Annotated[Visit, Depends(_large_form(Role.ADMIN, ONE_JOB.bytes))]
WithJobFile = Annotated[Visit, Depends(_large_form(Role.ADMIN, MANY_JOBS.bytes))]
Previewing = Annotated[Visit, Depends(_previewing)]


async def _calculating(visit: Previewing) -> AsyncIterator[None]:
    async with CostlyWork.of(visit.request).calculations:
        yield


CALCULATION = Depends(_calculating, scope="function")
"""A page that works out many due times names this among its `dependencies`."""
