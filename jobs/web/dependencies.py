"""What routes ask for: the admin, the caller, a name from the path, and the JSON body."""

import json
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AfterValidator

from jobs.admin.admin import Admin
from jobs.errors import InvalidInputError, TooLargeError
from jobs.messages import message
from jobs.model import limits
from jobs.model.access import Actor

_bearer = HTTPBearer(auto_error=False, scheme_name="token")


async def _admin(request: Request) -> Admin:
    admin: Admin = request.app.state.admin
    return admin


TheAdmin = Annotated[Admin, Depends(_admin)]


def _caller(
    admin: TheAdmin, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Actor:
    return admin.tokens.authenticate(bearer.credentials if bearer else None)


Caller = Annotated[Actor, Depends(_caller)]
PathName = Annotated[str, AfterValidator(lambda name: unquote(name))]


async def read_body(request: Request, *, limit: int = limits.REQUEST_BYTES) -> bytes:
    too_large = TooLargeError(
        message("request_too_large", "A request can be {limit} bytes at most.", limit=limit)
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def read_json(request: Request) -> Any:
    """Whatever its Content-Type, so that `curl -d` works. No body counts as `{}`."""
    body = await read_body(request)
    try:
        return await run_in_threadpool(json.loads, body) if body.strip() else {}
    except json.JSONDecodeError as error:
        refusal = message(
            "bad_json_body",
            "The body is not valid JSON: see line {line}, column {column}.",
            line=error.lineno,
            column=error.colno,
        )
    except RecursionError:
        refusal = message(
            "too_deep", "Values can be nested {limit} deep at most.", limit=limits.NESTING
        )
    except ValueError:
        refusal = message("not_json", "This must be plain JSON data.")
    raise InvalidInputError.at("body", refusal)


async def _body_of_caller(request: Request, _: Caller) -> Any:
    return await read_json(request)


Body = Annotated[Any, Depends(_body_of_caller)]
"""Read only once the token is known to be good, and validated by admin/ after the role."""
