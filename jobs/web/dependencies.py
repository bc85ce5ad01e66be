"""What routes ask for: the admin, the caller, a name from the path, and the JSON body."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import AfterValidator

from jobs.admin.admin import Admin
from jobs.model.access import Actor, Role
from jobs.model.fields import SearchText
from jobs.model.validation import LazyInput
from jobs.web.bodies import json_body
from jobs.web.body_sizes import CALLS, LONG_TEXTS, MANY_JOBS, ONE_JOB, SMALL, BodySize
from jobs.web.costly import CostlyWork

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


TeamName = Annotated[
    SearchText | None,
    Query(min_length=1, description="The default is no team, or the caller's only one."),
]


def base_url_of(request: Request) -> str:
    """Return the address under which this request reached the service."""
    return f"{request.url.scheme}://{request.url.netloc}"


def _body(size: BodySize) -> Callable[[Request, Actor], Awaitable[LazyInput]]:
    async def body(request: Request, actor: Caller) -> LazyInput:
        # Only an admin can define jobs, though an operator may send `enabled` to the same route.
        is_too_much = size in (ONE_JOB, MANY_JOBS) and not actor.has_anywhere(Role.ADMIN)
        return json_body(request, SMALL if is_too_much else size, actor)

    return body


Body = Annotated[LazyInput, Depends(_body(SMALL))]
"""The body is received only when admin/ validates it, which it does after checking the role."""
ParamsBody = Annotated[LazyInput, Depends(_body(LONG_TEXTS))]
CallsBody = Annotated[LazyInput, Depends(_body(CALLS))]
JobBody = Annotated[LazyInput, Depends(_body(ONE_JOB))]
JobSetBody = Annotated[LazyInput, Depends(_body(MANY_JOBS))]


async def _calculating(request: Request, _: Caller) -> AsyncIterator[None]:
    async with CostlyWork.of(request).calculations:
        yield


CALCULATION = Depends(_calculating, scope="function")
"""A route that calculates many due times depends on this, so that only one runs at a time."""
