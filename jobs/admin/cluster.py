"""Nodes and pools."""

from jobs.admin.stale_writes import refuse_if_stale
from jobs.errors import ConflictError, NotFoundError
from jobs.messages import excerpt, message
from jobs.model.access import Actor, Role
from jobs.model.job_set import PoolRequest
from jobs.model.node import Node, NodeState, Pool
from jobs.model.refusals import pool_not_found
from jobs.model.requests import KeyName
from jobs.model.validation import validated
from jobs.store.access import audit
from jobs.store.catalog import jobs, nodes, pools
from jobs.store.store import Store


class ClusterAdmin:
    def __init__(self, store: Store) -> None:
        self._store = store

    def nodes(self, actor: Actor) -> list[Node]:
        actor.require(Role.VIEWER)
        with self._store.read() as tx:
            return nodes.current(tx)

    def drain(self, actor: Actor, node: str, *, draining: bool = True) -> list[Node]:
        """Keep the nodes of that name or id from claiming, until undone or restarted."""
        actor.require(Role.ADMIN)
        state = NodeState.DRAINING if draining else NodeState.LIVE
        with self._store.write() as tx:
            named = [
                each for each in nodes.current(tx) if each.present and node in (each.name, each.id)
            ]
            if not named:
                raise NotFoundError(
                    message("node_not_found", "No node “{name}” is running.", name=excerpt(node))
                )
            for each in named:
                nodes.set_state(tx, each.id, state)
                audit.note(tx, actor, "node.drained" if draining else "node.undrained", each.name)
        return [each.model_copy(update={"state": state}) for each in named]

    def pools(self, actor: Actor) -> list[Pool]:
        access = actor.access(Role.VIEWER)
        with self._store.read() as tx:
            return list(pools.visible(tx, access.scope).values())

    def put_pool(self, actor: Actor, name: str, data: object) -> Pool:
        actor.require(Role.ADMIN)
        name = validated(KeyName, {"name": name}).name
        request = validated(PoolRequest, data)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            refuse_if_stale(name, pools.by_name(tx).get(name), request.expected_version)
            pools.put(tx, name, request.limit)
            audit.note(tx, actor, "pool.set", name, limit=request.limit)
            return pools.by_name(tx)[name]

    def delete_pool(self, actor: Actor, name: str) -> None:
        actor.require(Role.ADMIN)
        with self._store.write() as tx:
            jobs.lock_definitions(tx)
            pool = pools.by_name(tx).get(name)
            if pool is None:
                raise NotFoundError(pool_not_found(name))
            if pool.running or pool.queued or pools.is_named(tx, name):
                raise ConflictError(
                    message(
                        "pool_in_use", "Jobs or their runs still use the pool “{name}”.", name=name
                    )
                )
            pools.remove(tx, name)
            audit.note(tx, actor, "pool.deleted", name)
