"""Answers the console's errors with pages."""

from contextlib import suppress
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from jobs.errors import INTERNAL_ERROR, JobclockError, NotFoundError, UnavailableError
from jobs.messages import message
from jobs.web.console.guards import identify
from jobs.web.console.request import ConsoleRequest, SignInNeededError


def answer_errors_with_pages(app: FastAPI) -> None:
    expected = (JobclockError, SignInNeededError, RequestValidationError, HTTPException)
    for kind in (*expected, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(http: Request, error: Exception) -> Response:
    if not hasattr(http.state, "console_request"):
        with suppress(UnavailableError):
            await identify(http)
    request: ConsoleRequest = http.state.console_request
    if isinstance(error, SignInNeededError):
        return request.redirect(
            "/sign-in", next=None if request.current_url == "/" else request.current_url
        )
    return request.with_error(_as_ours(error)).render("error")


def _as_ours(error: Exception) -> JobclockError:
    match error:
        case JobclockError():
            return error
        case HTTPException(status_code=HTTPStatus.NOT_FOUND) | RequestValidationError():
            return NotFoundError(message("no_such_address", "There is nothing at this address."))
        case HTTPException(status_code=HTTPStatus.METHOD_NOT_ALLOWED):
            ours = JobclockError(
                message("method_not_allowed", "This address does not take that method.")
            )
            ours.status = HTTPStatus.METHOD_NOT_ALLOWED
        case HTTPException() | ClientDisconnect():
            ours = JobclockError(message("bad_request", "The request could not be read."))
            ours.status = HTTPStatus.BAD_REQUEST
        case _:
            ours = JobclockError(INTERNAL_ERROR)
    return ours
