"""Checks a request before a page sees it: who sent it, its size, and its form's token."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from jobs.errors import ConflictError, ForbiddenError, JobclockError
from jobs.messages import message
from jobs.model import limits
from jobs.model.access import Role
from jobs.web.bodies import read_body
from jobs.web.body_sizes import LONG_TEXTS, MANY_JOBS, ONE_JOB, SMALL, check_values
from jobs.web.console.cookies import is_signature
from jobs.web.console.forms.form import Texts
from jobs.web.console.request import ConsoleRequest
from jobs.web.costly import CostlyWork

SEND_AGAIN = message(
    "send_again", "Your sign-in had ended, so nothing was done. Check the form, and send it again."
)

_SIGNED_OUT_BYTES = 128 * limits.KIB
_CARRIED_BYTES = 64 * limits.KIB  # The sign-in form must have room for it, under longer names.
_NON_ADMINS_BYTES = 256 * limits.KIB
_MOST_FIELDS = 10_000  # The longest calendar has about 8,000 inputs.
# A job's four longest fields can have an escape for each of their bytes, and each is slow to read.
_MOST_ESCAPES = 5_000_000


async def identify(http: Request) -> ConsoleRequest:
    request = http.state.console_request = ConsoleRequest(http)
    request.user = await run_in_threadpool(request.admin.sign_ins.actor_of, request.session_key)
    return request


Identified = Annotated[ConsoleRequest, Depends(identify)]


async def _anyone(request: Identified) -> ConsoleRequest:
    return await _with_form(request, _usual_limit(request) if request.user else _SIGNED_OUT_BYTES)


def _signed_in(role: Role, limit: int | None = None) -> Callable[..., Awaitable[ConsoleRequest]]:
    """Return a guard that takes a form of up to `limit` bytes from those with this role anywhere.

    The form is read before admin/ checks the role, so the guard has to check it too.
    """

    async def guard(request: Identified) -> ConsoleRequest:
        if not request.user:
            # The form is read all the same, so that it can be given back after the sign-in.
            with suppress(JobclockError):
                await _with_form(request, _CARRIED_BYTES)
        request.actor.access(role)
        return await _with_form(request, limit or _usual_limit(request))

    return guard


def _usual_limit(request: ConsoleRequest) -> int:
    return SMALL.bytes if request.actor.has_anywhere(Role.ADMIN) else _NON_ADMINS_BYTES


async def _with_form(request: ConsoleRequest, limit: int) -> ConsoleRequest:
    if request.http.method == "POST":
        body = await read_body(request.http, limit, request.user)
        # Starlette's parser is a coroutine that would keep the server from answering others.
        form = await run_in_threadpool(lambda: asyncio.run(_parsed(request.http, body)))
        _accept(request, form)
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


def _accept(request: ConsoleRequest, form: FormData) -> None:
    """Give the request its form, unless it is forged. That of an earlier sign-in does nothing."""
    of_session, _, of_browser = str(form.get("form_token")).partition(".")
    is_current = is_signature(of_session, request.session_key)
    # A neighbouring host can plant a cookie and so know its token, but the browser's Sec-Fetch-Site
    # header reveals where the form came from.
    from_here = request.http.headers.get("sec-fetch-site") not in ("cross-site", "same-site")
    if not (from_here and (is_current or is_signature(of_browser, request.browser_key))):
        raise ForbiddenError(
            message("stale_form", "This form has expired. Go back, reload the page and try again.")
        )
    texts = ((name, value) for name, value in form.multi_items() if isinstance(value, str))
    request.typed = Texts([(name, text.replace("\r\n", "\n")) for name, text in texts])
    if isinstance(upload := form.get("file"), UploadFile) and upload.filename:
        request.upload = upload
    if not is_current:
        raise ConflictError(SEND_AGAIN)


Anyone = Annotated[ConsoleRequest, Depends(_anyone)]
SignedIn = Annotated[ConsoleRequest, Depends(_signed_in(Role.VIEWER))]
AsAdmin = Annotated[ConsoleRequest, Depends(_signed_in(Role.ADMIN))]
WithParams = Annotated[ConsoleRequest, Depends(_signed_in(Role.OPERATOR, LONG_TEXTS.bytes))]
WithJob = Annotated[ConsoleRequest, Depends(_signed_in(Role.ADMIN, ONE_JOB.bytes))]
WithJobFile = Annotated[ConsoleRequest, Depends(_signed_in(Role.ADMIN, MANY_JOBS.bytes))]


async def _calculating(request: SignedIn) -> AsyncIterator[None]:
    async with CostlyWork.of(request.http).calculations:
        yield


CALCULATION = Depends(_calculating, scope="function")
"""A page that calculates many due times depends on this, so that only one runs at a time."""
