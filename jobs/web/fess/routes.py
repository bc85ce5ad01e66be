"""All the routes that stand in for Fess."""

from fastapi import APIRouter

from jobs.errors import NotFoundError
from jobs.model import refusals
from jobs.web.fess import health, job_logs, scheduler
from jobs.web.fess.dependencies import LIST
from jobs.web.fess.envelope import FessRoute

router = APIRouter(route_class=FessRoute)
for routes in (scheduler, job_logs, health):
    router.include_router(routes.router)


@router.api_route("/api/admin/{rest:path}", methods=[*LIST, "DELETE"])
async def rest_of_fess() -> None:
    """Answer every other admin route with "not found", in the format that clients can show."""
    raise NotFoundError(refusals.NO_SUCH_ADDRESS)
