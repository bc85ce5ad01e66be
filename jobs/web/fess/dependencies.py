"""Reads the token, the body and the paging in the forms in which clients of Fess send them."""

from typing import Annotated

from fastapi import Depends, Header, Request
from pydantic import Field

from jobs.formats.fess.job import FessRecord
from jobs.model import limits
from jobs.model.access import Actor
from jobs.model.validation import LazyInput, as_mapping, validated
from jobs.web.bodies import json_body
from jobs.web.body_sizes import LONG_TEXTS, SMALL
from jobs.web.dependencies import TheAdmin

# Version 14 has POST wherever version 15 has PUT, and the other way round.
WRITE = ["POST", "PUT"]
LIST = ["GET", *WRITE]


def _caller(admin: TheAdmin, authorization: Annotated[str, Header()] = "") -> Actor:
    scheme, _, token = authorization.partition(" ")
    return admin.tokens.authenticate(token.strip() if scheme.lower() == "bearer" else authorization)


Caller = Annotated[Actor, Depends(_caller)]


async def _setting(request: Request, actor: Caller) -> LazyInput:
    return json_body(request, LONG_TEXTS, actor)


SettingBody = Annotated[LazyInput, Depends(_setting)]


class Paging(FessRecord):
    page: int = Field(1, ge=1, le=limits.INTEGER)
    size: int = Field(25, ge=1, le=limits.PAGE_ITEMS)

    @property
    def skip(self) -> int:
        return (self.page - 1) * self.size


def _paging(request: Request, actor: Caller) -> Paging:
    body = as_mapping(json_body(request, SMALL, actor))
    return validated(Paging, {**request.query_params, **body})


WantedPage = Annotated[Paging, Depends(_paging)]
