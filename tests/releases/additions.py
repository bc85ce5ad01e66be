"""What today's code can store or answer, and 0.1.0 could not.

To cover a new feature, add a function with `@addition` that uses it through `service`, which runs
today's code. The released client, command line and node then read what the function left behind.
"""

from contextlib import closing

import httpx
from sqlalchemy import text

from jobs.store.db.database import Database
from tests.support.waiting import wait_for

ADDITIONS = []


def addition(function):
    ADDITIONS.append(function)
    return function


@addition
def a_job_whose_definition_is_not_json(service):
    job = service.add("true", "damaged", every="1s", target=service.env["JOBCLOCK_NODE"])
    _damage(
        service, "UPDATE job_versions SET definition = '{oops' WHERE job_id = :id", id=job["id"]
    )
    assert service.call("GET", "/jobs/damaged")["unreadable"]
    wait_for(lambda: service.call("GET", "/alerts", job="damaged")["items"])


@addition
def a_calendar_that_is_not_json(service):
    service.call("PUT", "/calendars/damaged", {"dates": ["2020-01-01"]})
    _damage(service, "UPDATE calendars SET entries = '{oops' WHERE name = 'damaged'")
    assert any(each["unreadable"] for each in service.call("GET", "/calendars")["items"])


@addition
def an_http_job_that_checks_the_response(service):
    expected = {"status": 200, "contains": "ok", "json": {"nowhere": None}}
    fields = {"script": f"GET {service.url}/api/v1/jobs", "script_type": "http"}
    if _is_accepted(service, "checks-the-response", **fields, expect_response=expected):
        run = service.finished(service.start("checks-the-response"))
        assert run["reason"]["code"] == "http_other_status"


@addition
def things_that_are_saved_with_a_version(service):
    new = {"expected_version": ""}
    for address, fields in (
        ("/calendars/versioned", {"dates": ["2020-01-01"]}),
        ("/channels/versioned", {"url": "json://127.0.0.1:9/"}),
        ("/pools/versioned", {"limit": 1}),
        ("/secrets/VERSIONED", {"value": "a value"}),
    ):
        assert service.call("PUT", address, fields | new)["version"]


@addition
def a_renamed_job_with_a_follower_and_a_rerun_with_a_key(service):
    service.add("true", "before-rename")
    service.add("true", "follows-the-renamed", after_failure=["before-rename"])
    service.call("PATCH", "/jobs/before-rename", {"name": "after-rename"})
    assert service.call("GET", "/jobs/follows-the-renamed")["after_failure"] == ["after-rename"]
    # The two releases describe a follower's schedule differently, and lists of jobs are compared.
    assert service.api.delete("/jobs/follows-the-renamed").is_success
    run = service.finished(service.start("after-rename"))
    again = service.api.post(f"/runs/{run['id']}/rerun", headers={"Idempotency-Key": "once"})
    service.finished(again.json()["id"])
    page = service.call("GET", "/audit", subject="after-rename")
    assert {entry["actor_kind"] for entry in page["items"]} == {"token"}


@addition
def a_job_that_reports_and_misses_what_is_expected(service):
    script = "printf 'progress=1/2\\npages=5\\nstate.CURSOR=p5\\n' >> $JOB_REPORT"
    fields = {"expect": {"pages": {"at_least": 100}}, "memory_limit": "1GB", "nice": 1}
    accepted = _is_accepted(service, "reports", script=script, **fields)
    if accepted:
        assert service.finished(service.start("reports"))["reason"]["code"] == "unexpected_values"
    service.add("true", "has-state")
    answer = service.api.put("/jobs/has-state/state", json={"values": {"CURSOR": "p1"}})
    assert answer.status_code == (200 if accepted else 409)


@addition
def a_job_that_survives_restarts(service):
    if _is_accepted(service, "survives", script="echo kept", survive_restart=True):
        assert service.finished(service.start("survives"))["status"] == "succeeded"


@addition
def a_workflow_with_an_approval_and_a_rerun(service):
    steps = [
        {"name": "list", "script": """echo '{"n": [1, 2]}' >> $JOB_REPORT"""},
        {"name": "each", "needs": "list", "for_each": "list.n", "script": "echo $JOB_ITEM"},
        {"name": "gate", "needs": "each", "approval": True},
    ]
    if _is_accepted(service, "workflow", steps=steps, run_timeout="1h"):
        run_id = service.start("workflow")
        wait_for(lambda: service.api.post(f"/runs/{run_id}/steps/gate/reject").is_success)
        service.call("POST", f"/runs/{run_id}/rerun", {"from_failure": True})


@addition
def a_call_that_ran_and_one_that_waits(service):
    fields = {"script_type": "callable", "takes_arguments": True, "keep_for": "1d"}
    if _is_accepted(service, "called", script="builtins:print", **fields):
        service.call("POST", "/jobs/called/calls", {"calls": [{"args": [1]}, {"delay": "9d"}]})
        wait_for(lambda: service.runs("called", status="succeeded"))
    else:
        service.add("true", "called")
        assert service.api.post("/jobs/called/calls", json={}).json()["code"] == "older_node"


@addition
def business_days_and_a_timers_schedule(service):
    fields = {"cron": "OnCalendar=*-02~03", "jitter": "1h", "on_blackout": "next"}
    accepted = _is_accepted(service, "from-a-timer", script="true", **fields)
    request = {"jobs": [], "source": "git", "calendars": {"business": {"holidays": "DE"}}}
    assert service.api.post("/apply", json=request).status_code == (200 if accepted else 409)


@addition
def a_team_with_a_token_a_secret_and_a_job_that_was_pinged(service):
    fields = {"script_type": "external", "cron": "@daily"}
    if not _is_accepted(service, "elsewhere", **fields):
        service.add("true", "elsewhere")
        token = {"name": "few", "role": "viewer", "jobs": ["elsewhere"]}
        for method, path, body in (
            ("PUT", "/teams/shop", {"trusted": True}),
            ("POST", "/tokens", token),
            ("POST", "/jobs/elsewhere/hook", {}),
        ):
            assert service.api.request(method, path, json=body).json()["code"] == "older_node"
        return
    service.call("PUT", "/teams/shop", {"trusted": True})
    service.call("PATCH", "/jobs/elsewhere", {"team": "shop"})
    service.call("POST", "/tokens", {"name": "of-shop", "role": "admin", "team": "shop"})
    service.call("PUT", "/secrets/KEY", {"value": "x"}, team="shop")
    httpx.post(
        service.call("POST", "/jobs/elsewhere/hook", {})["url"], content="done"
    ).raise_for_status()


def _is_accepted(service, name, **fields):
    """Add a job with a new field, which must be refused exactly while a released node runs."""
    nodes = service.call("GET", "/nodes")["items"]
    older = [node["name"] for node in nodes if node["state"] == "live" and not node["features"]]
    answer = service.api.post("/jobs", json={"name": name, **fields})
    if older:
        assert (answer.status_code, answer.json()["code"]) == (409, "older_node")
        assert f"The node {older[0]} runs" in answer.json()["detail"]
    else:
        assert answer.is_success, answer.text
    return answer.is_success


def remove_damaged_rows(service):
    """A released node cannot list them, whoever else is running."""
    for kind in ("jobs", "calendars"):
        for each in service.call("GET", f"/{kind}")["items"]:
            if each["unreadable"]:
                address = f"/{kind}/{each['name']}"
                # A job cannot be deleted while it has an active run.
                wait_for(lambda address=address: service.api.delete(address).is_success)


def _damage(service, statement, **values):
    with closing(Database(service.env["JOBCLOCK_DB"])) as database, database.write() as tx:
        assert tx.execute(text(statement), values).rowcount
