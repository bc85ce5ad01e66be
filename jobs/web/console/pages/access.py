"""Users, tokens and secrets."""

from fastapi import APIRouter, Response

from jobs.web.console.guards import SignedIn
from jobs.web.console.request import FORM_ERRORS

router = APIRouter()


@router.get("/users")
def users_page(request: SignedIn) -> Response:
    return request.render("users", users=request.admin.users.listed(request.actor))


@router.post("/users")
def create_user(request: SignedIn) -> Response:
    try:
        request.admin.users.create(request.actor, request.form_values("name", "role", "password"))
    except FORM_ERRORS as error:
        return users_page(request.with_error(error))
    return request.redirect("/users")


@router.post("/users/update")
def update_user(request: SignedIn) -> Response:
    request.admin.users.update(
        request.actor, request.form_text("name"), request.form_values("role", "password")
    )
    return request.redirect("/users", saved=1)


@router.post("/users/delete")
def delete_user(request: SignedIn) -> Response:
    request.admin.users.delete(request.actor, request.form_text("name"))
    return request.redirect("/users")


@router.get("/tokens")
def tokens_page(request: SignedIn) -> Response:
    return request.render("tokens", tokens=request.admin.tokens.listed(request.actor), new=None)


@router.post("/tokens")
def create_token(request: SignedIn) -> Response:
    try:
        new = request.admin.tokens.create(
            request.actor, request.form_values("name", "role", "expires_in")
        )
    except FORM_ERRORS as error:
        return tokens_page(request.with_error(error))
    return request.render("tokens", tokens=request.admin.tokens.listed(request.actor), new=new)


@router.post("/tokens/delete")
def revoke_token(request: SignedIn) -> Response:
    request.admin.tokens.revoke(request.actor, request.form_text("name"))
    return request.redirect("/tokens")


@router.get("/secrets")
def secrets_page(request: SignedIn) -> Response:
    secrets = request.admin.secrets.listed(request.actor)
    removed = request.http.query_params.get("removed")
    if removed and all(secret.name != removed for secret in secrets):
        warnings = request.admin.secrets.warnings_without(request.actor, removed)
        return request.render("secret_removed", secrets=secrets, warnings=warnings)
    return request.render("secrets", secrets=secrets)


@router.post("/secrets")
def put_secret(request: SignedIn) -> Response:
    try:
        request.admin.secrets.put(
            request.actor, request.form_text("name"), request.form_values("value")
        )
    except FORM_ERRORS as error:
        return secrets_page(request.with_error(error))
    return request.redirect("/secrets", saved=1)


@router.post("/secrets/delete")
def delete_secret(request: SignedIn) -> Response:
    name = request.form_text("name")
    warnings = request.admin.secrets.delete(request.actor, name)
    return request.redirect("/secrets", removed=name if warnings else None)
