from concurrent.futures import ThreadPoolExecutor

from tests.support.marks import on_postgres
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

pytestmark = on_postgres

_BLOCKED_BY_US = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"


def apply_between(world, postgres, request, first_lock, second_lock):
    """Takes two locks as a node does. The second fails if the waiting apply has taken it."""
    with ThreadPoolExecutor(1) as thread, postgres.connect(world.store.url.database) as node:
        with node.transaction():
            node.execute(f"SELECT FROM {first_lock} FOR UPDATE")
            applied = thread.submit(world.admin.apply, ADMIN, request)
            wait_for(lambda: node.execute(_BLOCKED_BY_US).rowcount)
            assert node.execute(f"SELECT FROM {second_lock} FOR UPDATE NOWAIT").rowcount
        return applied.result()


def test_an_apply_locks_pools_in_the_order_of_a_claim(world, postgres):
    world.admin.apply(ADMIN, {"jobs": [], "pools": {"a": 1, "b": 1}})
    request = {"jobs": [], "pools": {"b": 2, "a": 2}}
    locks = "pools WHERE name = 'a'", "pools WHERE name = 'b'"
    assert len(apply_between(world, postgres, request, *locks).pools) == 2


def test_an_apply_locks_the_runs_of_paused_jobs_before_the_health_of_removed_ones(world, postgres):
    kept, removed = {"name": "kept", "script": "true", "cron": "* * * * *"}, {"name": "removed"}
    world.admin.apply(ADMIN, {"source": "file", "jobs": [kept, removed | {"script": "true"}]})
    world.start("removed")
    world.finish(*world.claim())
    world.plan(minutes=1)
    request = {"source": "file", "prune": True, "jobs": [kept | {"enabled": False}]}
    locks = "runs WHERE job_name = 'kept'", "job_health"
    assert len(apply_between(world, postgres, request, *locks).changes) == 2
