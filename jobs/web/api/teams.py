"""Routes for teams."""

from fastapi import APIRouter

from jobs.model.base import Page
from jobs.model.teams import Team, TeamRequest
from jobs.web.api.openapi import body, errors
from jobs.web.api.paging import WantedPage, page_of
from jobs.web.dependencies import Body, Caller, PathName, TheAdmin

router = APIRouter(tags=["access"])


@router.get("/teams")
def list_teams(admin: TheAdmin, actor: Caller, query: WantedPage) -> Page[Team]:
    return page_of(admin.teams.listed(actor), query)


@router.put("/teams/{name}", responses=errors(409), openapi_extra=body(TeamRequest))
def put_team(admin: TheAdmin, actor: Caller, name: PathName, data: Body) -> Team:
    return admin.teams.put(actor, name, data)


@router.delete("/teams/{name}", status_code=204, responses=errors(409))
def delete_team(admin: TheAdmin, actor: Caller, name: PathName) -> None:
    """Remove a team that has no job, secret or channel. Its tokens are revoked."""
    admin.teams.delete(actor, name)
