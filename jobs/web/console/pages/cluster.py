"""Nodes and pools."""

from fastapi import Response

from jobs.i18n import _
from jobs.model.node import NodeState
from jobs.model.queries import RunQuery
from jobs.web.console.forms.editing import NEW, edit_form, edited_fields
from jobs.web.console.forms.inputs import Number
from jobs.web.console.forms.layout import Layout
from jobs.web.console.guards import AsAdmin, SignedIn
from jobs.web.console.listing import named, page_by_name
from jobs.web.console.outcomes import deleted, saved
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()

_POOL_INPUTS = Layout(Number("limit"))
_AWAITED_RUNS = 20


@router.page("/nodes")
def nodes_page(request: SignedIn) -> Response:
    page = page_by_name(request, request.admin.cluster.nodes(request.actor))
    awaited = {
        node.id: request.admin.runs.page(request.actor, RunQuery(node=node.id, limit=_AWAITED_RUNS))
        for node in page.items
        if node.state is NodeState.DRAINING
    }
    silent_since = request.now - request.admin.settings.node_timeout
    return request.render("nodes", page=page, awaited=awaited, silent_since=silent_since)


@router.action("/nodes/drain")
def drain_node(request: AsAdmin) -> Response:
    node = request.admin.cluster.drain(request.actor, request.typed.text("node"))[0]
    return request.done(_("“{name}” starts nothing more.").format(name=node.name))


@router.action("/nodes/resume")
def resume_node(request: AsAdmin) -> Response:
    node = request.admin.cluster.drain(request.actor, request.typed.text("node"), draining=False)[0]
    return request.done(_("Resumed “{name}”.").format(name=node.name))


@router.page("/pools")
def pools_page(request: SignedIn, edit: str = "") -> Response:
    pools = request.admin.cluster.pools(request.actor)
    edited = named(pools, edit)
    fields, version = ({"limit": edited.limit}, edited.version) if edited else ({}, NEW)
    form = edit_form(request, _POOL_INPUTS, fields, version)
    return request.render("pools", page=page_by_name(request, pools), edited=edited, f=form)


@router.action("/pools")
def save_pool(request: AsAdmin) -> Response:
    data = edited_fields(request.typed, _POOL_INPUTS)
    data["expected_version"] = request.typed.text("version")
    pool = request.admin.cluster.put_pool(request.actor, request.typed.text("name"), data)
    return saved(request, pool.name)


@router.action("/pools/delete")
def delete_pool(request: AsAdmin) -> Response:
    request.admin.cluster.delete_pool(request.actor, request.typed.text("name"))
    return deleted(request, request.typed.text("name"))
