"""Routes for tokens, secrets and the audit list."""

from operator import attrgetter
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query

from jobs.model.access import AuditEntry, NewToken, Secret, Token
from jobs.model.base import Page
from jobs.model.queries import AuditQuery
from jobs.model.requests import SecretRequest, TokenRequest
from jobs.web.api.headers import Headers, warnings_header
from jobs.web.api.openapi import body, errors
from jobs.web.api.paging import PageOfTeam, WantedPage, page_of
from jobs.web.dependencies import Body, Caller, PathName, TeamName, TheAdmin

router = APIRouter(tags=["access"])


@router.get("/tokens")
def list_tokens(admin: TheAdmin, actor: Caller, query: WantedPage) -> Page[Token]:
    return page_of(admin.tokens.listed(actor), query)


@router.post("/tokens", status_code=201, responses=errors(409), openapi_extra=body(TokenRequest))
def create_token(admin: TheAdmin, actor: Caller, data: Body, headers: Headers) -> NewToken:
    token = admin.tokens.create(actor, data)
    headers.set_location(f"/tokens/{quote(token.name, safe='')}")
    return token


@router.delete("/tokens/{name}", status_code=204)
def revoke_token(admin: TheAdmin, actor: Caller, name: PathName) -> None:
    admin.tokens.revoke(actor, name)


@router.get("/secrets")
def list_secrets(admin: TheAdmin, actor: Caller, query: PageOfTeam) -> Page[Secret]:
    return page_of(admin.secrets.listed(actor, query.team), query, attrgetter("full_name"))


@router.put("/secrets/{name}", responses=errors(409), openapi_extra=body(SecretRequest))
def put_secret(
    admin: TheAdmin, actor: Caller, name: PathName, data: Body, team: TeamName = None
) -> Secret:
    return admin.secrets.put(actor, name, data, team)


@router.delete(
    "/secrets/{name}",
    status_code=204,
    responses=warnings_header("jobs still use the secret"),
)
def delete_secret(
    admin: TheAdmin, actor: Caller, name: PathName, headers: Headers, team: TeamName = None
) -> None:
    headers.set_warnings(admin.secrets.delete(actor, name, team))


@router.get("/audit")
def list_audit(
    admin: TheAdmin, actor: Caller, query: Annotated[AuditQuery, Query()]
) -> Page[AuditEntry]:
    """List who did what, newest first."""
    return admin.history.audit(actor, query)
