"""What a request must pass before a page sees it: who sent it, its size, and its form's token."""

import hmac
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from jobs.errors import ForbiddenError
from jobs.messages import message
from jobs.model import limits
from jobs.web.console.visit import SignInNeededError, Visit
from jobs.web.dependencies import read_body

_STRANGERS_BYTES = 128 * limits.KIB


async def identify(request: Request) -> Visit:
    visit = request.state.visit = Visit(request)
    visit.user = await run_in_threadpool(visit.admin.sign_ins.actor_of, visit.secret)
    return visit


async def _anyone(visit: Annotated[Visit, Depends(identify)]) -> Visit:
    if visit.request.method == "POST":
        limit = limits.REQUEST_BYTES if visit.user else _STRANGERS_BYTES
        visit.form = await _read_form(visit.request, limit)
        _refuse_forgery(visit)
    return visit


async def _signed_in(visit: Annotated[Visit, Depends(identify)]) -> Visit:
    if visit.user is None:
        raise SignInNeededError
    return await _anyone(visit)


async def _read_form(request: Request, limit: int) -> FormData:
    body = await read_body(request, limit=limit)

    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    most_fields = 2 * max(limits.PAGE_ITEMS, limits.VARIABLES)
    return await Request(request.scope, replay).form(
        max_files=1, max_fields=most_fields, max_part_size=limit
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
