"""Puts the front ends together as one ASGI application."""

from functools import partial

from fastapi import Depends, FastAPI

import jobs
from jobs.admin.admin import Admin
from jobs.web.api import (
    access,
    alerts,
    calendars,
    calls,
    cluster,
    hooks,
    job_state,
    runs,
    teams,
    users,
)
from jobs.web.api import jobs as job_routes
from jobs.web.api.openapi import complete_document, errors
from jobs.web.bodies import BodiesOnDemand
from jobs.web.conditions import refuse_other_conditions
from jobs.web.console.install import install_console
from jobs.web.costly import CostlyRequests
from jobs.web.fess import routes as fess
from jobs.web.health import Readiness, health_routes
from jobs.web.hooks import hook_routes
from jobs.web.methods import Methods
from jobs.web.metrics import metrics_routes
from jobs.web.middleware import AcceptLanguage
from jobs.web.paths import API_PREFIX, RestorePath, best_match, public_prefix
from jobs.web.problems import answer_errors_with_problems

_API = (job_routes, job_state, hooks, runs, calls, cluster, access, users, teams, alerts, calendars)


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
    answer_errors_with_problems(site)
    for routes in _API:
        site.include_router(
            routes.router,
            prefix=API_PREFIX,
            dependencies=[Depends(refuse_other_conditions)],
            responses=errors(401, 403, 404, 412, 422, 503),
        )
    site.include_router(health_routes(readiness))
    site.include_router(metrics_routes(admin))
    site.include_router(hook_routes(admin))
    site.include_router(fess.router, include_in_schema=False)
    match = partial(best_match, [site, install_console(site, admin)])
    # A request passes through these from the last to the first.
    site.add_middleware(BodiesOnDemand)
    site.add_middleware(CostlyRequests)
    site.add_middleware(Methods, match=match)
    site.add_middleware(RestorePath, prefix=public_prefix(admin.settings), match=match)
    site.add_middleware(AcceptLanguage)
    complete_document(site)
    return site
