from base64 import urlsafe_b64decode
from concurrent.futures import ThreadPoolExecutor

from jobs.model.run import Status
from jobs.store.queue import output
from jobs.store.queue.output import Chunk


def start(api, key=None, job="job", **params):
    headers = {"Idempotency-Key": key} if key else {}
    return api.post(f"/jobs/{job}/runs", json={"params": params}, headers=headers)


def test_params_must_be_declared_and_a_rerun_repeats_them(api, world):
    world.add(params={"DAY": "today", "MODE": "full"})
    assert start(api, PATH="/tmp").json()["errors"][0]["field"] == "params.PATH"
    first = start(api, DAY=31).json()
    assert (first["params"], first["started_by"]) == ({"DAY": "31", "MODE": "full"}, "admin")
    assert start(api).json()["code"] == "already_running"
    assert api.delete("/jobs/job").json()["code"] == "job_active"
    api.post(f"/runs/{first['id']}/stop")

    world.advance(days=1)
    api.patch("/jobs/job", json={"params": {"DAY": "tomorrow", "MODE": "quick"}})
    again = api.post(f"/runs/{first['id']}/rerun").json()
    assert (again["params"], again["due_at"]) == (first["params"], first["due_at"])
    assert (again["trigger"], again["parent_id"], len(world.runs())) == ("rerun", first["id"], 2)


def test_an_idempotency_key_starts_one_run(api, world):
    world.add(params={"DAY": "today"}, overlap="allow")
    world.add("other")
    with ThreadPoolExecutor(6) as pool:
        [run_id] = set(pool.map(lambda _: start(api, "key", DAY="1").json()["id"], range(6)))
    world.finish(*world.claim())
    api.patch("/jobs/job", json={"params": {"DATE": "today"}})
    assert start(api, "key", DAY="1").json()["status"] == "succeeded"
    assert start(api, "key", DAY="2").json()["errors"][0]["code"] == "key_reused"
    assert start(api, "key").json()["errors"][0]["code"] == "key_reused"
    assert start(api, "k" * 256).json()["errors"][0]["field"] == "Idempotency-Key"
    assert start(api, "key", job="other").json()["id"] != run_id
    assert [run.id for run in world.runs()] == [run_id]


def test_filters(api, world):
    def found(**query):
        return [run["id"] for run in api.get("/runs", params=query).json()["items"]]

    world.add("a"), world.add("b")
    ids = []
    for job, status in [("a", Status.SUCCEEDED), ("b", Status.FAILED), ("a", Status.TIMED_OUT)]:
        ids.append(world.start(job).id)
        world.finish(*world.claim(), status)
        world.advance(hours=1)
    first, second, third = ids
    api.delete("/jobs/a")
    assert found(job="a") == [third, first]
    assert found(status="failed,timed_out") == found(status=["failed", "timed_out"]) == ids[:0:-1]
    assert found(since="2027-01-13T12:00:30+01:00", until="2027-01-13 12:00:30") == [second]
    assert api.get("/runs?job=never").json()["code"] == "job_not_found"


def test_output_goes_on_from_a_position_across_tasks_and_cuts(api, world):
    run = world.start(world.add(tasks=2).id)
    first, second = (claim.attempt_id for claim in world.claim())
    request = {}

    def after(*chunks):
        with world.store.write() as tx:
            output.append(tx, world.heartbeat.node.id, [Chunk(*each) for each in chunks], cap=8)
        piece, again = (api.post(f"/runs/{run.id}/output/next", json=request).json() for _ in "12")
        assert (piece, piece["caught_up"], piece["finished"]) == (again, True, False)
        request["position"] = piece["position"]
        return urlsafe_b64decode(piece["data"])

    assert after((second, 2, b"b\xff")) == b"--- task 1, attempt 1 ---\nb\xff"
    assert after() == b""
    assert after((second, 4, b"bb")) == b"bb"
    assert after((first, 2, b"a\n"), (second, 14, b"0123456789")) == (
        b"\n--- task 0, attempt 1 ---\na\n--- task 1, attempt 1 ---\n"
        b"[... output cut: 6 bytes omitted ...]\n6789"
    )
