"""The list of alerts."""

from fastapi import Response

from jobs.model.alerts import AlertQuery
from jobs.web.console.guards import SignedIn
from jobs.web.console.listing import list_query
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()


@router.page("/alerts")
def alerts_page(request: SignedIn) -> Response:
    return request.render(
        "alerts",
        page=request.admin.alerts.page(request.actor, list_query(request, AlertQuery)),
        channels=[each.full_name for each in request.admin.channels.listed(request.actor)],
    )
