"""Users, tokens and secrets."""

from fastapi import APIRouter, Response

from jobs.web.console.guards import SignedIn
from jobs.web.console.request import MISTAKES

router = APIRouter()


@router.get("/users")
def users_page(visit: SignedIn) -> Response:
    return visit.page("users", users=visit.admin.users.listed(visit.actor))


@router.post("/users")
def create_user(visit: SignedIn) -> Response:
    try:
        visit.admin.users.create(visit.actor, visit.filled("name", "role", "password"))
    except MISTAKES as error:
        return users_page(visit.refused(error))
    return visit.go("/users")


@router.post("/users/update")
def update_user(visit: SignedIn) -> Response:
    visit.admin.users.update(visit.actor, visit.typed("name"), visit.filled("role", "password"))
    return visit.go("/users", saved=1)


@router.post("/users/delete")
def delete_user(visit: SignedIn) -> Response:
    visit.admin.users.delete(visit.actor, visit.typed("name"))
    return visit.go("/users")


@router.get("/tokens")
def tokens_page(visit: SignedIn) -> Response:
    return visit.page("tokens", tokens=visit.admin.tokens.listed(visit.actor), new=None)


@router.post("/tokens")
def create_token(visit: SignedIn) -> Response:
    try:
        new = visit.admin.tokens.create(visit.actor, visit.filled("name", "role", "expires_in"))
    except MISTAKES as error:
        return tokens_page(visit.refused(error))
    return visit.page("tokens", tokens=visit.admin.tokens.listed(visit.actor), new=new)


@router.post("/tokens/delete")
def revoke_token(visit: SignedIn) -> Response:
    visit.admin.tokens.revoke(visit.actor, visit.typed("name"))
    return visit.go("/tokens")


@router.get("/secrets")
def secrets_page(visit: SignedIn) -> Response:
    return visit.page("secrets", secrets=visit.admin.secrets.listed(visit.actor))


@router.post("/secrets")
def put_secret(visit: SignedIn) -> Response:
    try:
        visit.admin.secrets.put(visit.actor, visit.typed("name"), visit.filled("value"))
    except MISTAKES as error:
        return secrets_page(visit.refused(error))
    return visit.go("/secrets", saved=1)


@router.post("/secrets/delete")
def delete_secret(visit: SignedIn) -> Response:
    visit.admin.secrets.delete(visit.actor, visit.typed("name"))
    return visit.go("/secrets")
