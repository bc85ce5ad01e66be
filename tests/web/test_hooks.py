"""Hooks that start a job."""

import os

import httpx
import pytest
from fastapi.testclient import TestClient

from jobs.model import limits
from jobs.web.site import create_site
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

# The example of GitHub's page "Validating webhook deliveries".
SECRET, BODY = "It's a Secret to Everybody", b"Hello, World!"
SIGNED = {
    "X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
}


@pytest.fixture
def sender(world):
    return TestClient(create_site(world.admin, dict))


def hook_of(world, **request):
    return world.admin.hooks.create(ADMIN, "job", request, base_url="http://testserver").url


def test_a_signed_delivery_starts_one_run_however_often_it_comes(world, sender):
    world.add()
    url, headers = hook_of(world, secret=SECRET), SIGNED | {"X-GitHub-Delivery": "72d3162e"}
    for wrong in ({"content": BODY}, {"content": BODY + b" ", "headers": headers}):
        assert sender.post(url, **wrong).json()["code"] == "bad_signature"
    assert (
        sender.post(url, content=BODY, headers=headers | {"X-GitHub-Event": "ping"}).status_code
        == 200
    )
    assert world.runs() == []
    answers = [sender.post(url, content=BODY, headers=headers) for _ in "12"]
    assert [(each.status_code, each.json()["run_id"]) for each in answers] == [(202, 1), (200, 1)]
    assert [run.trigger for run in world.runs()] == ["hook"]


def test_a_delivery_waits_for_the_run_before_it_and_heeds_a_pause(world, sender):
    world.add()
    url = hook_of(world)
    assert [sender.post(url).status_code for _ in "12"] == [202, 202]
    assert len(world.claim()) == 1
    world.admin.jobs.pause(ADMIN, "job", {})
    assert sender.post(url).json()["code"] == "hook_of_paused_job"


def test_only_a_post_to_the_current_hook_does_anything(world, sender):
    world.add()
    replaced, url = hook_of(world), hook_of(world)
    assert [sender.post(each).status_code for each in (replaced, url + "x", url + "/start")] == [
        404
    ] * 3
    assert [sender.request(method, url).status_code for method in ("GET", "HEAD", "PUT")] == [
        405
    ] * 3
    assert (
        sender.get(
            "/api/v1/jobs", headers={"Authorization": f"Bearer {url.rpartition('/')[2]}"}
        ).status_code
        == 401
    )
    world.admin.hooks.revoke(ADMIN, "job")
    assert (sender.post(url).status_code, world.runs(), world.job().hook) == (404, [], None)


@on_sqlite
def test_what_is_past_a_limit_is_refused(world, sender):
    world.add()
    url = hook_of(world)
    assert sender.post(url, content=bytes(limits.HOOK_BYTES + 1)).status_code == 413
    statuses = [sender.post(url).status_code for _ in range(limits.HOOK_REQUESTS_A_MINUTE)]
    assert statuses == [202] * limits.WAITING_RUNS + [409] * 19 + [429]
    assert len(world.runs()) == limits.WAITING_RUNS


def test_a_payload_stays_data_also_in_a_rerun_and_the_key_is_in_no_log(serve, tmp_path):
    service = serve(log_level="debug")
    service.add(f'cat "$JOB_PAYLOAD" >> {tmp_path}/got; echo "$JOB_HOOK_EVENT"')
    url = service.cli("hook", "create", "job").stdout.strip()
    payload = b"$(touch run); `id`\r\n\x00\xff" + os.urandom(200_000)
    run_id = httpx.post(url, content=payload, headers={"X-GitHub-Event": "push"}).json()["run_id"]
    service.finished(run_id)
    rerun = service.finished(service.call("POST", f"/runs/{run_id}/rerun")["id"])
    assert (tmp_path / "got").read_bytes() == payload * 2
    assert service.output(rerun["id"]) == "push\n"
    for wrong in (
        httpx.get(url),
        httpx.post(f"{url}/a/b"),
        httpx.post(url, content=bytes(2 * limits.MIB)),
    ):
        assert wrong.is_client_error
    seen = service.log_path.read_text() + str(
        [service.call("GET", path) for path in ("/audit", "/runs", "/jobs/job")]
    )
    assert url.rpartition("/")[2] not in seen
