"""Routes for the people who sign in to the console."""

from urllib.parse import quote

from fastapi import APIRouter

from jobs.model.base import Page
from jobs.model.user import NewUser, User, UserChange
from jobs.web.api.headers import Headers
from jobs.web.api.openapi import body, errors
from jobs.web.api.paging import WantedPage, page_of
from jobs.web.dependencies import Body, Caller, PathName, TheAdmin

router = APIRouter(tags=["access"])


@router.get("/users")
def list_users(admin: TheAdmin, actor: Caller, query: WantedPage) -> Page[User]:
    return page_of(admin.users.listed(actor), query)


@router.post("/users", status_code=201, responses=errors(409), openapi_extra=body(NewUser))
def create_user(admin: TheAdmin, actor: Caller, data: Body, headers: Headers) -> User:
    user = admin.users.create(actor, data)
    headers.set_location(f"/users/{quote(user.name, safe='')}")
    return user


@router.patch("/users/{name}", responses=errors(409), openapi_extra=body(UserChange))
def update_user(admin: TheAdmin, actor: Caller, name: PathName, data: Body) -> User:
    """Set the role, the password or both. A new password ends the user's sign-ins."""
    return admin.users.update(actor, name, data)


@router.delete("/users/{name}", status_code=204, responses=errors(409))
def delete_user(admin: TheAdmin, actor: Caller, name: PathName) -> None:
    admin.users.delete(actor, name)
