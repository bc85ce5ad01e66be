"""Nodes and pools."""

from fastapi import APIRouter, Response

from jobs.web.console.guards import SignedIn
from jobs.web.console.request import MISTAKES

router = APIRouter()


@router.get("/nodes")
def nodes_page(visit: SignedIn) -> Response:
    return visit.page("nodes", nodes=visit.admin.cluster.nodes(visit.actor))


@router.post("/nodes")
def drain_node(visit: SignedIn) -> Response:
    draining = bool(visit.typed("draining"))
    visit.admin.cluster.drain(visit.actor, visit.typed("node"), draining=draining)
    return visit.go("/nodes")


@router.get("/pools")
def pools_page(visit: SignedIn) -> Response:
    return visit.page("pools", pools=visit.admin.cluster.pools(visit.actor))


@router.post("/pools")
def put_pool(visit: SignedIn) -> Response:
    try:
        visit.admin.cluster.put_pool(visit.actor, visit.typed("name"), visit.filled("limit"))
    except MISTAKES as error:
        return pools_page(visit.refused(error))
    return visit.go("/pools")


@router.post("/pools/delete")
def delete_pool(visit: SignedIn) -> Response:
    visit.admin.cluster.delete_pool(visit.actor, visit.typed("name"))
    return visit.go("/pools")
