"""Routes for what needs attention, nodes and pools."""

from typing import Annotated

from fastapi import APIRouter, Query

from jobs.model.attention import Attention, AttentionQuery
from jobs.model.base import Page
from jobs.model.job_set import PoolRequest
from jobs.model.node import Node, Pool
from jobs.web.api.openapi import body, errors
from jobs.web.api.paging import WantedPage, page_of
from jobs.web.dependencies import Body, Caller, PathName, TheAdmin

router = APIRouter(tags=["cluster"])


@router.get("/attention")
def get_attention(
    admin: TheAdmin, actor: Caller, query: Annotated[AttentionQuery, Query()]
) -> Attention:
    """Say whether all is well, and list what is not. The status is 200 either way."""
    return admin.overview.attention(actor, query)


@router.get("/nodes")
def list_nodes(admin: TheAdmin, actor: Caller, query: WantedPage) -> Page[Node]:
    """List the nodes, including those that left within the last day."""
    return page_of(admin.cluster.nodes(actor), query, lambda node: f"{node.name} {node.id}")


@router.post("/nodes/{node}/drain")
def drain_node(admin: TheAdmin, actor: Caller, node: PathName) -> Page[Node]:
    """The nodes of this name finish their attempts and claim no more."""
    return Page(items=admin.cluster.drain(actor, node))


@router.delete("/nodes/{node}/drain")
def undrain_node(admin: TheAdmin, actor: Caller, node: PathName) -> Page[Node]:
    return Page(items=admin.cluster.drain(actor, node, draining=False))


@router.get("/pools")
def list_pools(admin: TheAdmin, actor: Caller, query: WantedPage) -> Page[Pool]:
    return page_of(admin.cluster.pools(actor), query)


@router.put("/pools/{name}", responses=errors(409), openapi_extra=body(PoolRequest))
def put_pool(admin: TheAdmin, actor: Caller, name: PathName, data: Body) -> Pool:
    return admin.cluster.put_pool(actor, name, data)


@router.delete("/pools/{name}", status_code=204, responses=errors(409))
def delete_pool(admin: TheAdmin, actor: Caller, name: PathName) -> None:
    admin.cluster.delete_pool(actor, name)
