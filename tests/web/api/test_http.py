"""What RFC 9110 asks of the API: HEAD, conditions, `Location` and `Vary`."""

import pytest

from tests.support.marks import on_sqlite

ROOT = "http://testserver"


@on_sqlite
def test_head_answers_as_get_does_and_does_not_follow_output(serve):
    service = serve(slots=0)
    service.add("true")
    output = f"/api/v1/runs/{service.start()}/output"
    pages = ["/", "/sign-in", "/static/console.js", "/metrics", "/openapi.json", "/readyz"]
    # All requests share one connection, which a body or a stream that went on would spoil.
    assert service.api.head(f"{service.url}{output}?follow=true").status_code == 200
    for path in [*pages, output, "/api/v1/jobs/job", "/api/v1/jobs/none", "/api/v2/health"]:
        get, head = (service.api.request(each, service.url + path) for each in ("GET", "HEAD"))
        assert head.status_code == get.status_code != 405, path
        assert head.headers.get("Content-Type") == get.headers.get("Content-Type")
        assert ("Content-Length" in head.headers) == ("Content-Length" in get.headers)


@on_sqlite
def test_a_refused_method_is_told_the_allowed_ones(api):
    allowed = {"/sign-in": "GET, HEAD, POST", "/sign-out": "POST", "/static/x": "GET, HEAD"}
    assert {path: api.put(ROOT + path).headers["Allow"] for path in allowed} == allowed
    assert api.head("/apply").headers["Allow"] == "POST"


@on_sqlite
def test_each_route_of_a_job_refuses_a_stale_tag_and_changes_nothing(api, world):
    world.add(cron="@daily")
    stale = api.get("/jobs/job").headers["ETag"]
    api.patch("/jobs/job", json={"script": "new"})
    before = api.get("/audit").json()
    bodies = {
        "snooze": {"duration": "1h"},
        "state": {"values": {}},
        "rollback": {"version": 1},
        "backfill": {"since": "2020-01-01", "until": "2020-01-02"},
    }
    queries = {(method, "diff"): {"before": 1, "after": 2} for method in ("get", "head")}
    queries["delete", "calls"] = {"all": True}
    routes = [
        (method, path, operation)
        for path, operations in api.app.openapi()["paths"].items()
        for method, operation in operations.items()
        if "{job}" in path
    ]
    assert len(routes) > 15
    for method, path, operation in routes:
        answer = api.request(
            method,
            ROOT + path.format(job="job", version=1, key="k"),
            params=queries.get((method, path.rpartition("/")[2])),
            json=bodies.get(path.rpartition("/")[2]),
            headers={"If-Match": stale},
        )
        assert answer.status_code == 412, (method, path)
        assert "412" in operation["responses"]
        assert "If-Match" in [each["name"] for each in operation["parameters"]]
    assert api.get("/audit").json() == before


@on_sqlite
@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("If-Match", "{}", 200),
        ("If-Match", '"a,b", {}', 200),
        ("If-Match", "*", 200),
        ("If-Match", "W/{}", 412),
        ("If-Match", "1", 412),
        ("If-None-Match", "*", 412),
        ("If-None-Match", "W/{}", 412),
        ("If-None-Match", '"other"', 200),
    ],
)
def test_a_change_compares_tags_as_http_does_and_a_run_is_no_change(api, header, value, status):
    etag = api.post("/jobs", json={"name": "job", "script": "true"}).headers["ETag"]
    api.post("/jobs/job/runs")
    answer = api.patch("/jobs/job", json={"script": "new"}, headers={header: value.format(etag)})
    assert answer.status_code == status


@on_sqlite
def test_the_tag_of_a_deleted_job_does_not_fit_its_successor(api, world):
    world.add()
    condition = {"If-Match": api.get("/jobs/job").headers["ETag"]}
    assert api.delete("/jobs/job", headers=condition).status_code == 204
    world.add()
    assert api.delete("/jobs/job", headers=condition).status_code == 412


@on_sqlite
def test_a_read_gets_304_only_while_the_whole_answer_is_the_same(api, world):
    world.add(cron="@daily")
    etag = api.patch("/jobs/job", json={"script": "new"}).headers["ETag"]

    def read(language="en"):
        return api.get("/jobs/job", headers={"If-None-Match": etag, "Accept-Language": language})

    assert (read().status_code, read().headers["ETag"]) == (304, etag)
    assert read("de").status_code == 200
    api.post("/jobs/job/runs")
    assert read().status_code == 200


@on_sqlite
def test_a_condition_that_cannot_be_checked_is_refused(api):
    for condition in ({"If-Match": '"1"'}, {"If-None-Match": "*"}):
        assert api.put("/pools/db", json={"limit": 1}, headers=condition).status_code == 412
    assert api.get("/pools").json()["items"] == []


@on_sqlite
def test_what_is_created_or_accepted_has_a_location(api):
    def follow(answer):
        return api.get(ROOT + answer.headers["Location"]).json()

    assert follow(api.post("/jobs", json={"name": "a&b", "script": "true"}))["name"] == "a&b"
    for path, run_id in [("/jobs/a&b/runs", 1), ("/runs/1/stop", 1), ("/runs/1/rerun", 2)]:
        assert follow(api.post(path))["id"] == run_id
    assert [run["id"] for run in follow(api.post("/jobs/a&b/stop"))["items"]] == [2, 1]
    token = api.post("/tokens", json={"name": "ci", "role": "viewer"})
    assert api.delete(ROOT + token.headers["Location"]).status_code == 204


@on_sqlite
def test_caches_are_told_what_an_answer_depends_on(api):
    def varies(path):
        return sorted(api.get(ROOT + path).headers["Vary"].split(", "))

    assert varies("/api/v1/jobs") == varies("/api/v1/jobs/none") == ["Accept-Language"]
    assert varies("/sign-in") == ["Accept-Language", "Cookie"]
    assert varies("/nothing") == ["Accept", "Accept-Language"]
    api.headers["Accept"] = "text/html"
    assert varies("/nothing") == ["Accept", "Accept-Language", "Cookie"]
