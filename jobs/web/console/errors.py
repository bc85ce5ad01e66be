"""Answers the console's errors. Wherever it can, it keeps what was typed in front of the person."""

from contextlib import suppress
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from jobs.errors import (
    INTERNAL_ERROR,
    JobclockError,
    NotFoundError,
    UnauthorizedError,
    UnavailableError,
)
from jobs.messages import message
from jobs.model import refusals
from jobs.web.console.forms.form import Texts
from jobs.web.console.forms.returning import UNSENT, PageAgain, SentForm
from jobs.web.console.guards import identify
from jobs.web.console.request import ConsoleRequest, SignInNeededError

_SIGNED_OUT = message(
    "signed_out", "Your sign-in has ended. Sign in again in another tab, and this page will go on."
)
_ONLY_THE_NOTICE = {"HX-Retarget": "#toast", "HX-Reselect": "#toast", "HX-Reswap": "outerHTML"}


def answer_errors_with_pages(app: FastAPI) -> None:
    expected = (JobclockError, SignInNeededError, RequestValidationError, HTTPException)
    for kind in (*expected, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(http: Request, error: Exception) -> Response:
    if not hasattr(http.state, "console_request"):
        with suppress(UnavailableError):
            await identify(http)
    request: ConsoleRequest = http.state.console_request
    can_come_back = "back" in request.typed and not request.is_background
    if isinstance(error, SignInNeededError):
        if can_come_back:
            return _sign_in_first(request)
        if not request.stays_on_page:
            wanted = request.current_url
            return request.redirect("/sign-in", next=None if wanted == "/" else wanted)
    request.error = _as_ours(error)
    if can_come_back and request.error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
        return request.again(request.typed, request.error)
    if not request.stays_on_page:
        return request.render("error")
    # The page in the browser stays as it is, with its forms, and only gets a notice.
    response = request.render("contact" if request.is_background else "toast")
    response.headers.update({"HX-Reswap": "none"} if request.is_background else _ONLY_THE_NOTICE)
    return response


def _sign_in_first(request: ConsoleRequest) -> Response:
    """The sign-in form carries the form that was sent, and gives it back afterwards."""
    unsent = request.typed.without_secrets().without(["form_token"]).multi_items()
    texts = Texts([("form_id", "sign-in"), *((UNSENT + name, text) for name, text in unsent)])
    return PageAgain("/sign-in", SentForm(request.session_key, texts))


def _as_ours(error: Exception) -> JobclockError:
    match error:
        case JobclockError():
            return error
        case SignInNeededError():
            return UnauthorizedError(_SIGNED_OUT)
        case HTTPException(status_code=HTTPStatus.NOT_FOUND) | RequestValidationError():
            return NotFoundError(refusals.NO_SUCH_ADDRESS)
        case HTTPException(status_code=HTTPStatus.METHOD_NOT_ALLOWED):
            ours = JobclockError(refusals.METHOD_NOT_ALLOWED)
            ours.status = HTTPStatus.METHOD_NOT_ALLOWED
        case HTTPException() | ClientDisconnect():
            ours = JobclockError(refusals.BAD_REQUEST)
            ours.status = HTTPStatus.BAD_REQUEST
        case _:
            ours = JobclockError(INTERNAL_ERROR)
    return ours
