"""The overview: what needs attention, what runs, and what comes next."""

from fastapi import Response

from jobs.model import limits
from jobs.model.attention import AttentionQuery
from jobs.web.console.guards import SignedIn
from jobs.web.console.listing import list_query
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()


@router.page("/")
def overview_page(request: SignedIn) -> Response:
    return request.render(
        "overview",
        attention=request.admin.overview.attention(request.actor, AttentionQuery()),
        overview=request.admin.overview.summary(request.actor),
    )


@router.page("/attention")
def attention_page(request: SignedIn) -> Response:
    query = list_query(request, AttentionQuery, limit=limits.PAGE_ITEMS)
    attention = request.admin.overview.attention(request.actor, query)
    return request.render("overview", attention=attention, overview=None)
