"""What the routes ask for, in the forms in which clients of Fess send it."""

from typing import Annotated, Any

from fastapi import Depends, Header, Request
from pydantic import Field

from jobs.formats.fess_job import FessRecord
from jobs.model import limits
from jobs.model.access import Actor
from jobs.model.validation import as_mapping, validated
from jobs.web.dependencies import TheAdmin, read_json

# Version 14 has POST wherever version 15 has PUT, and the other way round.
WRITE = ["POST", "PUT"]
LIST = ["GET", *WRITE]


def _caller(admin: TheAdmin, authorization: Annotated[str, Header()] = "") -> Actor:
    scheme, _, token = authorization.partition(" ")
    return admin.tokens.authenticate(token.strip() if scheme.lower() == "bearer" else authorization)


Caller = Annotated[Actor, Depends(_caller)]


async def _body(request: Request, _: Caller) -> dict[str, Any]:
    return as_mapping(await read_json(request))


Body = Annotated[dict[str, Any], Depends(_body)]


class Paging(FessRecord):
    page: int = Field(1, ge=1, le=limits.INTEGER)
    size: int = Field(25, ge=1, le=limits.PAGE_ITEMS)

    @property
    def skip(self) -> int:
        return (self.page - 1) * self.size


async def _paging(request: Request, body: Body) -> Paging:
    return validated(Paging, {**request.query_params, **body})


WantedPage = Annotated[Paging, Depends(_paging)]
