"""Puts the front ends together as one ASGI application."""

from fastapi import FastAPI

import jobs
from jobs.admin.admin import Admin
from jobs.web.api import access, alerts, calendars, cluster, runs
from jobs.web.api import jobs as job_routes
from jobs.web.api.openapi import complete_document, errors
from jobs.web.bodies import BodiesOnDemand
from jobs.web.console.install import install_console
from jobs.web.costly import CostlyRequests
from jobs.web.fess import routes as fess
from jobs.web.health import Readiness, health_routes
from jobs.web.metrics import metrics_routes
from jobs.web.middleware import AcceptLanguage, EscapedSlashes
from jobs.web.problems import answer_errors_with_problems

API_PREFIX = "/api/v1"


def create_site(admin: Admin, readiness: Readiness) -> FastAPI:
    site = FastAPI(
        title="jobclock",
        version=jobs.__version__,
        # These two pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    site.state.admin = admin
    site.add_middleware(BodiesOnDemand)
    site.add_middleware(CostlyRequests)
    site.add_middleware(AcceptLanguage)
    site.add_middleware(EscapedSlashes)
    answer_errors_with_problems(site)
    for routes in (job_routes, runs, cluster, access, alerts, calendars):
        site.include_router(
            routes.router, prefix=API_PREFIX, responses=errors(401, 403, 404, 422, 503)
        )
    site.include_router(health_routes(readiness))
    site.include_router(metrics_routes(admin))
    site.include_router(fess.router, include_in_schema=False)
    install_console(site, admin)
    complete_document(site)
    return site
