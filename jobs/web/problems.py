"""Answers errors in the format of RFC 9457, which calls them problems."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from jobs.errors import INTERNAL_ERROR, InvalidInputError, JobclockError
from jobs.i18n import accepted_language, current_language, reading_in
from jobs.messages import Message
from jobs.model import refusals
from jobs.model.problem import FieldError, ProblemDetails
from jobs.model.pydantic_errors import problems_of

MEDIA_TYPE = "application/problem+json"

_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "5"},
}


def answer_errors_with_problems(app: FastAPI) -> None:
    for kind in (JobclockError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    # The handler of unexpected errors runs outside our middleware.
    with reading_in(accepted_language(request.headers.get("accept-language", ""))):
        match error:
            case RequestValidationError():
                errors = [{**each, "loc": each["loc"][1:]} for each in error.errors()]
                return problem(InvalidInputError(problems_of(errors)))  # type: ignore[arg-type]
            case JobclockError():
                return problem(error)
            case HTTPException(status_code=HTTPStatus.METHOD_NOT_ALLOWED):
                return _response(HTTPStatus.METHOD_NOT_ALLOWED, refusals.METHOD_NOT_ALLOWED)
            case HTTPException(status_code=HTTPStatus.NOT_FOUND):
                response = _response(HTTPStatus.NOT_FOUND, refusals.NO_SUCH_ADDRESS)
                response.headers.add_vary_header("Accept")  # A browser gets a page instead.
                return response
            case HTTPException() | ClientDisconnect():
                return _response(HTTPStatus.BAD_REQUEST, refusals.BAD_REQUEST)
            case _:
                return _response(HTTPStatus.INTERNAL_SERVER_ERROR, INTERNAL_ERROR)


def problem(error: JobclockError) -> Response:
    errors = None
    if isinstance(error, InvalidInputError):
        errors = [
            FieldError(field=each.field or "body", code=each.message.code, detail=str(each.message))
            for each in error.problems
        ]
    return _response(error.status, error.message, errors)


def _response(
    status: HTTPStatus, reason: Message, errors: list[FieldError] | None = None
) -> Response:
    details = ProblemDetails(
        title=status.phrase, status=status, code=reason.code, detail=str(reason), errors=errors
    )
    headers = {
        "Content-Language": current_language().replace("_", "-"),
        "Vary": "Accept-Language",
        **_HEADERS.get(status, {}),
    }
    return Response(details.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)
