from datetime import datetime

import pytest
from fastapi.testclient import TestClient

from jobs.errors import UnavailableError
from jobs.messages import verbatim
from jobs.model.run import Status
from jobs.web.site import create_site
from tests.support.cases import read_cases
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

SETTING = {
    "name": "job",
    "target": "all",
    "script_type": "shell",
    "script_data": "true",
    "sort_order": 0,
    "available": "true",
}
NOW = 1799834430000


class Fess:
    """A client that checks the envelope of each answer."""

    def __init__(self, world, token="test-admin-token"):
        self.http = TestClient(create_site(world.admin, dict), headers={"Authorization": token})

    def call(self, method, path, body=None, expect=(200, 0), **options):
        reply = self.http.request(method, f"/api/admin/{path}", json=body, **options)
        response = reply.json()["response"]
        assert (reply.status_code, response["status"]) == expect, response
        return response

    def refusal(self, method, path, body=None, expect=(400, 1), **options):
        return self.call(method, path, body, expect, **options)["message"]

    def create(self, **fields):
        return self.call("POST", "scheduler/setting", SETTING | fields)["id"]

    def get(self, job="job"):
        return self.call("GET", f"scheduler/setting/{job}")["setting"]

    def update(self, job="job", expect=(200, 0), **fields):
        return self.call("PUT", "scheduler/setting", self.get(job) | fields, expect)


@pytest.fixture
def fess(world):
    return Fess(world)


def with_role(world, role):
    token = world.admin.tokens.create(ADMIN, {"name": role, "role": role}).token
    return Fess(world, f"bearer {token}")


@pytest.mark.parametrize(("create", "update"), [("POST", "PUT"), ("PUT", "POST")])
def test_the_life_of_a_setting_in_the_verbs_of_either_version(world, fess, create, update):
    sent = SETTING | {"available": "on", "crawler": True, "job_logging": "", "created_by": "eve"}
    created = fess.call(create, "scheduler/setting", sent)
    setting = fess.get(created["id"])
    assert created["created"] is True
    assert setting == SETTING | {
        "id": created["id"],
        "version_no": 1,
        "cron_expression": "",
        "crawler": "true",
        "job_logging": "false",
        "running": False,
        "created_by": "admin",
        "created_time": NOW,
        "updated_by": "admin",
        "updated_time": NOW,
    }
    job = world.job()
    assert (job.run_on, job.overlap, job.catch_up, job.pool) == ("each", "skip", "none", "crawler")

    del setting["crawler"]
    assert fess.call(update, "scheduler/setting", setting)["created"] is False
    assert (world.job().pool, world.job().version) == (None, 2)
    assert "since version 1" in fess.refusal(update, "scheduler/setting", setting)
    assert fess.refusal(create, "scheduler/setting", sent) == "The name “job” is taken."

    assert fess.call("DELETE", f"scheduler/setting/{job.id}")["id"] == job.id
    assert "no job" in fess.refusal("GET", f"scheduler/setting/{job.id}")


@on_sqlite
def test_a_crawler_leaves_the_limit_of_its_pool_alone(world, fess):
    world.admin.cluster.put_pool(ADMIN, "crawler", {"limit": 2})
    fess.create(crawler="true")
    assert [pool.limit for pool in world.admin.cluster.pools(ADMIN)] == [2]


@on_sqlite
def test_cron_reads_back_as_written_until_it_is_changed_natively(world, fess):
    fess.create()
    for case in read_cases("cron4j.jsonl"):
        world.now = datetime.fromisoformat(case["after"])
        fess.update(cron_expression=case["cron"])
        assert fess.get()["cron_expression"] == case["cron"]
        assert world.job().next_run_at.isoformat() == case["next"][0]
    world.admin.jobs.update(ADMIN, "job", {"cron": "@hourly"})
    assert fess.get()["cron_expression"] == "0 * * * *"
    fess.update(cron_expression="")
    assert (world.job().next_run_at, world.job().annotations) == (None, {})


@on_sqlite
@pytest.mark.parametrize(
    "schedule",
    [{"every": "5m"}, {"at": "2030-01-01"}, {"cron": "*/5 * * * * *"}, {"cron": "H 9 1 * mon"}],
)
def test_an_update_keeps_what_fess_does_not_have(world, fess, schedule):
    world.admin.cluster.put_pool(ADMIN, "db", {"limit": 1})
    before = world.add(**schedule, pool="db", timeout="1h", annotations={"team": "search"})
    fess.update()
    assert world.job().version == 1
    fess.update(script_data="false")
    assert world.job().to_data() == before.to_data() | {"script": "false"}
    fess.update(cron_expression="0 0 * * *")
    assert (world.job().cron, world.job().every, world.job().at) == ("0 0 * * *", None, None)


@on_sqlite
def test_roles(world, fess):
    fess.create(cron_expression="5/15 * * * *")
    viewer, operator = with_role(world, "viewer"), with_role(world, "operator")
    operator.update(available=False)
    assert world.job().pause.by == "operator"
    operator.update(available=True)
    operator.update(script_data="false", expect=(403, 3))
    operator.refusal("POST", "scheduler/setting", SETTING, expect=(403, 3))
    viewer.update(available=False, expect=(403, 3))
    for action in ("start", "stop"):
        viewer.refusal("PUT", f"scheduler/job/{action}", expect=(403, 3))
    for token in ("", "Bearer wrong"):
        Fess(world, token).refusal("GET", "scheduler/settings", expect=(401, 3))
    assert (world.job().version, world.runs()) == (3, [])


def test_lists_count_pages(world, fess):
    for number in range(27):
        world.add(f"job-{number:02}", sort_order=-(number == 26))

    def names(body=None, **options):
        listed = fess.call("GET", "scheduler/settings", body, **options)
        assert listed["total"] == 27
        return [setting["name"] for setting in listed["settings"]]

    assert len(names()) == 25
    assert names({"size": 2}) == ["job-26", "job-00"]
    assert names({"page": 2}, params={"page": 9, "size": 2}) == ["job-01", "job-02"]
    assert names({"page": 2**31 - 1, "size": 1000}) == []


def test_starting_stopping_and_logs(world, fess):
    job = fess.create(cron_expression="* * * * *")
    fess.create(name="off", available=False)
    started = fess.call("PUT", f"scheduler/{job}/start")
    log_path = f"joblog/log/{started['job_log_id']}"
    assert started["jobLogId"] == started["job_log_id"]
    assert fess.get()["running"] is True
    for name in ("job", "off", "unknown"):
        assert fess.refusal("PUT", f"scheduler/{name}/start") == f"Failed to start job {name}."
    assert fess.refusal("PUT", "scheduler/unknown/stop") == "Failed to stop job unknown."
    running = fess.call("GET", log_path)["log"]
    assert (running["job_status"], "end_time" in running) == ("running", False)
    assert "queued or running" in fess.refusal("DELETE", log_path)

    world.plan(seconds=30)
    fess.call("POST", f"scheduler/{job}/stop")
    fess.update(script_data="changed")
    fess.call("POST", f"scheduler/{job}/start")
    world.finish(*world.claim(), Status.SUCCEEDED)
    assert world.story() == ["stopped:stopped", "skipped:still_waiting", "succeeded"]
    fess.call("DELETE", f"scheduler/setting/{job}")

    listed = fess.call("GET", "joblog/logs")
    newest, oldest = listed["logs"]
    assert (listed["total"], newest["job_status"], newest["script_data"]) == (2, "ok", "changed")
    assert oldest == {
        "id": started["job_log_id"],
        "job_name": "job",
        "job_status": "fail",
        "target": "all",
        "script_type": "shell",
        "script_data": "true",
        "script_result": "Stopped by admin.",
        "start_time": str(NOW),
        "end_time": str(NOW + 30_000),
    }
    fess.call("DELETE", log_path)
    assert "no run" in fess.refusal("GET", log_path)


@on_sqlite
def test_bad_requests_name_their_cause(world, fess):
    for body, cause in [
        ({"name": "a"}, "target: This field is required."),
        (SETTING | {"cron_expression": "0 0 12 * * ?"}, "cron_expression: Fess does not know"),
        (SETTING | {"script_data": "", "crawler": True}, "script_data: This cannot be empty."),
        (SETTING | {"available": "perhaps"}, "available: This must be true or false."),
        (SETTING | {"id": "a"}, "version_no: This field is required."),
        (SETTING | {"version_no": 1}, "id: This field is required."),
        ([], "mapping"),
    ]:
        assert cause in fess.refusal("PUT", "scheduler/setting", body)
    assert "not valid JSON" in fess.refusal("POST", "scheduler/setting", content="{")
    assert "size:" in fess.refusal("GET", "joblog/logs", {"size": 0})
    assert "no run" in fess.refusal("GET", "joblog/log/x")
    assert "nothing at this address" in fess.refusal("GET", "webconfig/settings")
    assert world.admin.cluster.pools(ADMIN) == []


@on_sqlite
def test_faults_of_the_server(world, fess, monkeypatch):
    def fail_with(error):
        def read():
            raise error

        monkeypatch.setattr(world.store, "read", read)

    fail_with(UnavailableError(verbatim("The database is away.")))
    fess.refusal("GET", "scheduler/settings", expect=(503, 2))
    assert fess.http.get("/api/v2/health").json()["response"]["engine"] == {"status": "RED"}
    assert fess.http.get("/api/v1/health").json()["data"]["status"] == "red"
    fail_with(RuntimeError("private"))
    assert "private" not in fess.refusal("GET", "scheduler/settings", expect=(500, 2))
