"""The routes that `fessctl ping` calls. They report our database as Fess's search engine."""

from http import HTTPStatus

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from jobs.admin.admin import Admin
from jobs.errors import UnavailableError
from jobs.model.access import Actor, Role
from jobs.model.job import SERVICE
from jobs.web.dependencies import TheAdmin
from jobs.web.fess.envelope import FessRoute, FessStatus, answer

router = APIRouter(route_class=FessRoute)


@router.get("/api/v2/health")
def health(admin: TheAdmin) -> Response:
    if _database_answers(admin):
        return answer(engine={"status": "GREEN"})
    return answer(FessStatus.SYSTEM_ERROR, HTTPStatus.SERVICE_UNAVAILABLE, engine={"status": "RED"})


@router.get("/api/v1/health")
def health_before_15_7(admin: TheAdmin) -> Response:
    if _database_answers(admin):
        return JSONResponse({"data": {"status": "green", "timed_out": False}})
    return JSONResponse(
        {"data": {"status": "red", "timed_out": False}}, HTTPStatus.SERVICE_UNAVAILABLE
    )


def _database_answers(admin: Admin) -> bool:
    try:
        admin.cluster.nodes(Actor(SERVICE, Role.VIEWER))
    except UnavailableError:
        return False
    return True
