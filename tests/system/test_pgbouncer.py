"""Behind a real PgBouncer in transaction mode, where no signal arrives and polling must do."""

import os
import shutil
import subprocess

import pytest

from tests.support.postgres import AS_SERVER_USER
from tests.support.processes import free_port
from tests.support.waiting import wait_for

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")

SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port} user=jobclock
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
"""


@pytest.fixture
def pooled_url(postgres):
    port, file, log = free_port(), postgres.folder / "pgbouncer.ini", postgres.folder / "pooler.log"
    file.write_text(SETTINGS.format(port=port, server_port=postgres.port))
    with (
        log.open("w") as written,
        subprocess.Popen([PGBOUNCER, file], stderr=written, **AS_SERVER_USER) as pooler,
    ):
        try:
            wait_for(lambda: "process up" in log.read_text())
            yield postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        finally:
            pooler.kill()


@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
def test_two_nodes_migrate_plan_run_together_and_stop_through_the_pooler(start_nodes, pooled_url):
    a, b = nodes = start_nodes(pooled_url, a={"slots": 2}, b={"slots": 2, "web": False})
    a.add("true", "ticking", every="1s", target="b")
    wait_for(lambda: len(a.runs("ticking", status="succeeded")) >= 2)
    a.call("PATCH", "/jobs/ticking", {"enabled": False})

    run_id = a.start(a.add("sleep 300", tasks=4, together=True)["id"])
    wait_for(lambda: {task["status"] for task in a.run(run_id)["attempts"]} == {"running"})
    a.call("POST", f"/runs/{run_id}/stop")
    assert a.finished(run_id)["status"] == "stopped"

    assert (a.terminate(), b.terminate()) == (0, 0)
    assert not [event for node in nodes for event in node.events("duty.waiting")]
