"""Wraps every answer, errors included, in the JSON object that clients of Fess expect."""

from collections.abc import Callable, Coroutine
from dataclasses import replace
from enum import IntEnum
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from jobs.errors import INTERNAL_ERROR, InvalidInputError, JobclockError
from jobs.log import log
from jobs.web.bodies import BodyNeededError

_API_VERSION = "15.7"
_FESS_FIELD_NAMES = {"script": "script_data", "cron": "cron_expression"}


class FessStatus(IntEnum):
    OK = 0
    BAD_REQUEST = 1
    SYSTEM_ERROR = 2
    UNAUTHORIZED = 3


def answer(
    status: FessStatus = FessStatus.OK, http_status: HTTPStatus = HTTPStatus.OK, /, **fields: object
) -> Response:
    return JSONResponse(
        {"response": {"version": _API_VERSION, "status": status, **fields}}, http_status
    )


class FessRoute(APIRoute):
    """A route that answers errors in the format of Fess instead of RFC 9457."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_fess(request: Request) -> Response:
            try:
                return await handle(request)
            except JobclockError as error:
                return _failure(error)
            except (BodyNeededError, ClientDisconnect):
                raise
            except Exception:
                log.exception("request.failed", path=request.url.path)
                return _failure(JobclockError(INTERNAL_ERROR))

        return handle_as_fess


def _failure(error: JobclockError) -> Response:
    text = _in_words(error)
    if error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return answer(FessStatus.UNAUTHORIZED, error.status, message=text)
    if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return answer(FessStatus.SYSTEM_ERROR, error.status, message=text)
    return answer(FessStatus.BAD_REQUEST, HTTPStatus.BAD_REQUEST, message=text)


def _in_words(error: JobclockError) -> str:
    if not isinstance(error, InvalidInputError):
        return str(error.message)
    return " ".join(
        str(replace(problem, field=_FESS_FIELD_NAMES.get(problem.field, problem.field)))
        for problem in error.problems
    )
