"""Bad input gets a 4xx that names the field, in the reader's language, and changes nothing."""

import base64
import json

from jobs.model import limits
from tests.support.marks import on_sqlite


def job(**fields):
    return {"name": "new", "script": "true", **fields}


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def cursor(*values):
    return base64.urlsafe_b64encode(json.dumps(values).encode()).decode()


REFUSED = [
    ("POST /jobs", b'{"name": ', "body", "bad_json_body"),
    ("POST /jobs", b'{"name": "caf\xe9"}', "body", "not_json"),
    ("POST /jobs", b"[" * 100_000, "body", "too_deep"),
    ("POST /jobs", [], "body", "not_a_mapping"),
    ("POST /jobs", {"name": "new"}, "script", "required"),
    ("POST /jobs", job(timout=1), "timout", "misspelt_field"),
    ("POST /jobs", job(name="n" * 101), "name", "too_long"),
    ("POST /jobs", job(name="a\x1b[2J"), "name", "control_character"),
    ("POST /jobs", job(name="\ud800"), "name", "not_unicode"),
    ("POST /jobs", job(script="a\0"), "script", "nul_character"),
    ("POST /jobs", job(script="é" * limits.SCRIPT_BYTES), "script", "too_many_bytes"),
    ("POST /jobs", job(tags=["t"] * 101), "tags", "too_many"),
    ("POST /jobs", job(tasks=1001), "tasks", "too_large"),
    ("POST /jobs", job(tasks=True), "tasks", "not_an_integer"),
    ("POST /jobs", job(sort_order=2**63), "sort_order", "too_large"),
    ("POST /jobs", job(timeout=float("nan")), "timeout", "bad_duration"),
    ("POST /jobs", job(timeout=10**400), "timeout", "duration_too_long"),
    ("POST /jobs", job(at="9999-01-01"), "at", "year_out_of_range"),
    ("POST /jobs", job(env={"A=B": "c"}), "env.A=B", "bad_variable_name"),
    ("POST /jobs", job(args=nested(40)), "args", "too_deep"),
    ("POST /jobs", job(kwargs={"a": "\ud800"}), "kwargs", "not_json"),
    ("POST /jobs", job(pool="absent"), "pool", "pool_not_found"),
    ("PATCH /jobs/job", {"name": None}, "name", "required"),
    ("PATCH /jobs/job", {"every": "1h", "cron": "@daily"}, "every", "two_schedules"),
    ("PATCH /jobs/job", {"\ud800": 1}, "body", "not_unicode"),
    ("POST /jobs/job/pause", {"until": "2020-01-01"}, "until", "past_time"),
    ("POST /jobs/job/pause", {"until": "2028-01-01", "duration": 1}, "duration", "two_ends"),
    ("POST /jobs/job/runs", {"params": {"A": None}}, "params.A", "not_text"),
    ("POST /apply", {"jobs": [job(), job()]}, "jobs.1.name", "repeated_job"),
    (
        "POST /apply",
        {"jobs": [job(), job(name="b", every=0.1)]},
        "jobs.1.every",
        "interval_too_short",
    ),
    ("POST /tokens", {"name": "a", "role": "root"}, "role", "not_a_choice"),
    (
        "POST /tokens",
        {"name": "a", "role": "viewer", "expires_at": "2028-01-01", "expires_in": 1},
        "expires_in",
        "two_ends",
    ),
    ("PUT /secrets/A", {"value": "v" * (limits.VALUE_BYTES + 1)}, "value", "too_long"),
    ("PUT /pools/a%00", {"limit": 1}, "name", "bad_key"),
    ("GET /jobs?limit=1001", None, "limit", "too_large"),
    ("GET /jobs?q=%00", None, "q", "control_character"),
    ("GET /jobs?tags=a", None, "tags", "unknown_field"),
    ("GET /jobs?cursor=made-up", None, "cursor", "bad_cursor"),
    (f"GET /jobs?cursor={cursor(0, chr(0))}", None, "cursor", "bad_cursor"),
    (f"GET /runs?cursor={cursor(2**63)}", None, "cursor", "bad_cursor"),
    ("GET /runs?status=fine", None, "status.0", "not_a_choice"),
    ("GET /runs/one", None, "id", "not_an_integer"),
    ("GET /jobs/job/why?at=noon", None, "at", "bad_time"),
]


def test_names_the_field_and_changes_nothing(api, world):
    world.add()
    before = api.get("/audit").json(), api.get("/jobs").json()
    answers = []
    for request, body, *_ in REFUSED:
        content = body if isinstance(body, bytes) else json.dumps(body)
        problem = api.request(*request.split(), content=content).json()
        errors = [(error["field"], error["code"]) for error in problem.get("errors", [])]
        answers.append((request, problem.get("status"), errors))
    assert answers == [(request, 422, [(field, code)]) for request, _, field, code in REFUSED]
    assert (api.get("/audit").json(), api.get("/jobs").json()) == before


def test_what_no_database_can_hold_is_not_found(api, world):
    world.add()
    for request in (
        *("GET /jobs/%00", "GET /jobs/%ff/versions", f"GET /jobs/job/versions/{2**64}"),
        *(f"GET /runs/{2**64}", "DELETE /tokens/%00", "DELETE /secrets/%00", "DELETE /pools/%00"),
    ):
        assert api.request(*request.split()).status_code == 404, request


@on_sqlite
def test_a_request_past_the_limit_is_refused_with_or_without_its_length(api):
    claimed = {"Content-Length": str(limits.REQUEST_BYTES + 1)}
    assert api.post("/jobs", headers=claimed).json()["code"] == "request_too_large"
    assert api.post("/jobs", content=iter([b" " * limits.REQUEST_BYTES, b"{}"])).status_code == 413


@on_sqlite
def test_wrong_addresses_and_methods_get_problems_too(api):
    assert api.get("/job").headers["Content-Type"] == "application/problem+json"
    refused = api.put("/jobs/job")
    assert (refused.status_code, refused.headers["Allow"]) == (405, "GET, HEAD, PATCH, DELETE")


@on_sqlite
def test_errors_and_stored_reasons_follow_accept_language(api, world):
    world.add()
    run_id = api.post("/jobs/job/runs").json()["id"]
    api.post(f"/runs/{run_id}/stop")

    def details(header, language):
        api.headers["Accept-Language"] = header
        invalid = api.post("/jobs", json={})
        assert invalid.headers["Content-Language"] == language
        return {
            invalid.json()["errors"][0]["detail"],
            api.get("/jobs", headers={"Authorization": ""}).json()["detail"],
            api.get(f"/runs/{run_id}").json()["reason"]["detail"],
        }

    english = details("de;q=0", "en")
    assert details(";;=", "en") == english
    assert len(details("tlh, en;q=0.1, de-AT;q=0.8", "de") - english) == 3
