"""API tokens."""

from fastapi import Response

from jobs.web.console.forms.form import Texts
from jobs.web.console.forms.inputs import Duration, Items
from jobs.web.console.guards import AsAdmin
from jobs.web.console.listing import page_by_name
from jobs.web.console.outcomes import deleted
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()


@router.page("/tokens")
def tokens_page(request: AsAdmin) -> Response:
    tokens = request.admin.tokens.listed(request.actor)
    new = request.sent.result if request.sent else None
    return request.render("tokens", page=page_by_name(request, tokens), new=new)


@router.action("/tokens")
def create_token(request: AsAdmin) -> Response:
    lifetime = Duration("expires_in").read(request.typed)
    data = {**request.typed.filled("name", "role", "team"), "expires_in": lifetime}
    data["jobs"] = Items("jobs").read(request.typed)
    new = request.admin.tokens.create(request.actor, data)
    return request.again(Texts(), result=new.token)


@router.action("/tokens/delete")
def revoke_token(request: AsAdmin) -> Response:
    request.admin.tokens.revoke(request.actor, request.typed.text("name"))
    return deleted(request, request.typed.text("name"))
