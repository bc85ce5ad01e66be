"""Three real nodes on one PostgreSQL. They hardly poll, so only signals can wake them in time."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import pytest

from tests.support.waiting import lines_of, wait_for

# Every task greets every other, and so needs all of them to be listening at once.
PEERS = """
import json, os, socket, time

rank = int(os.environ["RANK"])
peers = [(host, int(port)) for host, port in
         (address.split(":") for address in os.environ["JOB_TASK_ADDRESSES"].split(","))]
if os.environ["JOB_ATTEMPT"] == "1":
    time.sleep(300) if rank else exit(1)
server = socket.create_server(peers[rank])
for peer in peers:
    while (connection := socket.socket()).connect_ex(peer):
        time.sleep(0.02)
    connection.sendall(bytes([rank]))
heard = sorted(server.accept()[0].recv(1)[0] for _ in peers)
print(json.dumps({"heard": heard, **os.environ}))
"""


@pytest.fixture(scope="module")
def nodes(start_nodes, postgres):
    seldom = {"poll_interval": "1h"}
    return start_nodes(
        postgres.new_database(),
        web={"slots": 0, **seldom},
        a={"slots": 3, "web": False, "labels": "crawler", **seldom},
        b={"slots": 3, "web": False, "labels": "crawler,gpu", **seldom},
    )


@pytest.fixture
def web(nodes):
    return nodes[0]


def states(web):
    return {node["name"]: node["state"] for node in web.call("GET", "/nodes")["items"]}


def nodes_of(run):
    return Counter(attempt["node"] for attempt in run["attempts"])


def test_a_job_added_through_one_node_runs_on_another_with_its_secret(web):
    web.call("PUT", "/secrets/KEY", {"value": "sesame"})
    script = '[ "$KEY" = sesame ] && echo $JOB_NODE'
    web.add(script, "ticking", every="1s", target="gpu", secrets=["KEY"])
    run = wait_for(lambda: web.runs("ticking", status="succeeded"))[0]
    web.call("PATCH", "/jobs/ticking", {"enabled": False})
    assert web.output(run["id"]) == "b\n"


def test_any_node_follows_and_stops_any_run(web):
    run_id = web.start(web.add("echo begun; sleep 300", "followed")["id"])
    with web.api.stream("GET", f"/runs/{run_id}/output", params={"follow": True}) as response:
        lines = response.iter_lines()
        assert next(lines) == "begun"
        web.call("POST", f"/runs/{run_id}/stop")
        assert list(lines) == []
    assert web.finished(run_id)["status"] == "stopped"


def test_each_runs_on_the_nodes_that_have_slots(web):
    assert nodes_of(web.execute("true", run_on="each")) == {"a": 1, "b": 1}


def test_tasks_spread_over_the_nodes_with_their_own_output(web, tmp_path):
    arrived = tmp_path / "arrived"
    script = f"""
        echo $JOB_TASK_INDEX of $JOB_TASK_COUNT | tee -a {arrived}
        until [ $(wc -l < {arrived}) -ge 6 ]; do sleep 0.05; done
    """
    run = web.execute(script, tasks=6)
    assert (run["status"], nodes_of(run)) == ("succeeded", {"a": 3, "b": 3})
    assert web.output(run["id"], task=4) == "4 of 6\n"


def test_rival_runs_of_tasks_that_connect_fail_and_retry_together(web):
    retry = {"attempts": 2, "delay": 0}
    web.add(
        PEERS, "mesh", script_type="python", tasks=4, together=True, overlap="allow", retry=retry
    )
    for run in map(web.finished, [web.start("mesh"), web.start("mesh")]):
        assert (run["status"], nodes_of(run).keys()) == ("succeeded", {"a", "b"})
        first_round = [each["status"] for each in run["attempts"] if each["number"] == 1]
        assert first_round == ["failed", "stopped", "stopped", "stopped"]
        seen = json.loads(web.output(run["id"], task=2).splitlines()[-1])
        addresses = seen["JOB_TASK_ADDRESSES"].split(",")
        assert (seen["heard"], seen["WORLD_SIZE"]) == ([0, 1, 2, 3], "4")
        assert f"{seen['MASTER_ADDR']}:{seen['MASTER_PORT']}" == addresses[0]
        assert json.loads(seen["TF_CONFIG"]) == {
            "cluster": {"worker": addresses},
            "task": {"type": "worker", "index": 2},
        }


def test_300_crawls_go_four_at_a_time_and_hold_nothing_else_up(web, tmp_path):
    journal, gate = tmp_path / "journal", tmp_path / "gate"
    script = f"echo 1 >> {journal}; until [ -e {gate} ]; do sleep 0.05; done; echo -1 >> {journal}"
    names = [f"crawl-{n}" for n in range(300)]
    web.call("PUT", "/pools/crawls", {"limit": 4})
    jobs = [{"name": name, "script": script, "pool": "crawls"} for name in names]
    web.call("POST", "/apply", {"jobs": jobs, "source": "crawls"})
    last = [web.start(name) for name in names][-1]

    wait_for(lambda: len(web.call("GET", "/runs", status="running")["items"]) == 4)
    queued = web.call("GET", "/runs", status="queued", limit=1000)["items"]
    assert Counter(run["reason"]["code"] for run in queued) == {"waiting_for_pool": 296}
    assert web.execute("true")["status"] == "succeeded"

    gate.touch()
    wait_for(lambda: len(lines_of(journal)) == 600)
    assert web.finished(last)["status"] == "succeeded"
    assert max(accumulate(map(int, lines_of(journal)))) == 4


def test_a_rolling_upgrade_loses_no_long_crawl(web, nodes):
    """It ends node a, so it comes last."""
    script = 'echo $JOB_NODE; [ "$JOB_NODE" = b ] || sleep 300'
    web.call("POST", "/nodes/b/drain")
    run_id = web.start(web.add(script, "long", on_shutdown="requeue")["id"])
    wait_for(lambda: web.output(run_id) == "a\n")
    web.call("DELETE", "/nodes/b/drain")
    with ThreadPoolExecutor() as threads:
        drain = threads.submit(web.cli, "drain", "a", "--wait")
        try:
            wait_for(lambda: states(web)["a"] == "draining")
            assert nodes_of(web.execute("true", tasks=4)) == {"b": 4}
            assert not drain.done()
        finally:
            exit_code = nodes[1].terminate()
    assert (exit_code, drain.result().returncode) == (0, 0)

    run = web.finished(run_id)
    story = [(attempt["node"], attempt["status"]) for attempt in run["attempts"]]
    assert (run["status"], story) == ("succeeded", [("a", "lost"), ("b", "succeeded")])
    assert states(web) == {"a": "stopped", "b": "live", "web": "live"}
