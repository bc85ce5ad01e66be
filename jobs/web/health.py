"""Probes for a supervisor or a load balancer. They need no token."""

from collections.abc import Callable, Mapping

from fastapi import APIRouter

from jobs.errors import UnavailableError
from jobs.messages import Message, message
from jobs.model.base import Output
from jobs.web.api.openapi import errors

Readiness = Callable[[], Mapping[str, Message]]
"""Returns what is wrong with the service just now, by the name of the part that is affected."""


class Health(Output):
    status: str = "ok"


def health_routes(readiness: Readiness) -> APIRouter:
    router = APIRouter(tags=["health"])

    @router.get("/healthz")
    async def alive() -> Health:
        """The process answers."""
        return Health()

    @router.get("/readyz", responses=errors(503))
    def ready() -> Health:
        """The database answers, every duty is working, and the service is not shutting down."""
        if faults := readiness():
            raise UnavailableError(
                message(
                    "not_ready",
                    "Not ready ({parts}). {cause}",
                    parts=", ".join(faults),
                    cause=next(iter(faults.values())),
                )
            )
        return Health()

    return router
