"""Nodes and pools."""

from fastapi import APIRouter, Response

from jobs.web.console.guards import SignedIn
from jobs.web.console.request import FORM_ERRORS

router = APIRouter()


@router.get("/nodes")
def nodes_page(request: SignedIn) -> Response:
    return request.render("nodes", nodes=request.admin.cluster.nodes(request.actor))


@router.post("/nodes")
def drain_node(request: SignedIn) -> Response:
    draining = bool(request.form_text("draining"))
    request.admin.cluster.drain(request.actor, request.form_text("node"), draining=draining)
    return request.redirect("/nodes")


@router.get("/pools")
def pools_page(request: SignedIn) -> Response:
    return request.render("pools", pools=request.admin.cluster.pools(request.actor))


@router.post("/pools")
def put_pool(request: SignedIn) -> Response:
    try:
        request.admin.cluster.put_pool(
            request.actor, request.form_text("name"), request.form_values("limit")
        )
    except FORM_ERRORS as error:
        return pools_page(request.with_error(error))
    return request.redirect("/pools")


@router.post("/pools/delete")
def delete_pool(request: SignedIn) -> Response:
    request.admin.cluster.delete_pool(request.actor, request.form_text("name"))
    return request.redirect("/pools")
