"""The route that Prometheus scrapes."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from jobs.admin.admin import Admin
from jobs.admin.metrics import Metrics
from jobs.web.api.openapi import errors
from jobs.web.dependencies import Caller


def metrics_routes(admin: Admin) -> APIRouter:
    router = APIRouter(tags=["health"])
    metrics = Metrics(admin.store, most_jobs=admin.settings.metrics_jobs)

    @router.get("/metrics", response_class=PlainTextResponse, responses=errors(401, 503))
    def get_metrics(actor: Caller) -> PlainTextResponse:
        """Return the metrics in Prometheus's text format."""
        return PlainTextResponse(metrics.exposition(actor), media_type="text/plain; version=0.0.4")

    return router
