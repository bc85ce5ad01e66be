"""Jobs, their history and applying sets of them, over HTTP."""

from urllib.parse import quote

import pytest

from tests.support.marks import on_sqlite


def names(api, **query):
    return [job["name"] for job in api.get("/jobs", params=query).json()["items"]]


def apply(api, *jobs, **options):
    entries = [{"script": "true", **job} for job in jobs]
    return api.post("/apply", json={"jobs": entries, "source": "git", **options})


def actions(response):
    return {change["name"]: change["action"] for change in response.json()["changes"]}


def test_any_name_can_stand_in_a_path(api):
    for name in ("a/b", "a%2Fb", "a/runs", "../x", "100%", "a?b#c", "a b+c", "日報", "caf\xe9"):
        api.post("/jobs", json={"name": name, "script": "true"}).raise_for_status()
        path = f"/jobs/{quote(name, safe='')}"
        assert api.get(path).json()["name"] == name
        run = api.post(f"{path}/runs").json()
        assert api.get("/runs", params={"job": name}).json()["items"] == [run]
    assert api.get("/jobs/cafe\u0301").json()["name"] == "caf\xe9"


def test_filters(api, world):
    world.add("backup", tags=["db", "Nightly"], description="Größe: 100%")
    world.add("report", tags=["db_2"], script="make_report", enabled=False)
    apply(api, {"name": "crawl", "sort_order": -1})
    world.start("backup")
    world.finish(*world.claim())
    world.start("crawl")
    assert names(api) == ["crawl", "backup", "report"]
    for query, found in [
        ({"q": "GRÖSSE"}, ["backup"]),
        ({"q": "%"}, ["backup"]),
        ({"q": "e_r"}, ["report"]),
        ({"tag": "db"}, ["backup"]),
        ({"tag": "d%"}, []),
        ({"state": "paused"}, ["report"]),
        ({"state": "running"}, ["crawl"]),
        ({"last_status": "failed,succeeded"}, ["backup"]),
        ({"last_status": "failed"}, []),
        ({"source": "git"}, ["crawl"]),
        ({"tag": "db", "state": "paused"}, []),
    ]:
        assert names(api, **query) == found, query


def test_a_cursor_keeps_its_place_while_the_list_changes(api, world):
    apply(api, *({"name": name} for name in "bcde"))
    first = api.get("/jobs", params={"limit": 2}).json()
    api.delete("/jobs/c")
    world.add("a")
    rest = api.get("/jobs", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert ([job["name"] for job in rest["items"]], rest["next_cursor"]) == (["d", "e"], None)


def test_every_list_pages_to_the_same_items(api, world):
    for name in ("B", "a", "é"):
        world.add(name)
        world.start(name)
        world.join(name)
        api.patch("/jobs/B", json={"description": name})
        api.put(f"/pools/{name}", json={"limit": 1})
        api.put(f"/secrets/{name}", json={"value": "x"})
        api.post("/tokens", json={"name": name, "role": "viewer"})
    for path in "jobs jobs/B/versions runs nodes pools secrets tokens audit".split():  # noqa: SIM905
        page = api.get(path, params={"limit": 2}).json()
        items = page["items"]
        while page["next_cursor"]:
            page = api.get(path, params={"limit": 2, "cursor": page["next_cursor"]}).json()
            items += page["items"]
        assert len(items) > 2, path
        assert items == api.get(path).json()["items"], path


def test_history_tells_who_changed_what_and_rolls_back(api, world):
    job = world.add(cron="0 1 * * *")
    assert api.patch("/jobs/job", json=api.get("/jobs/job").json()).json()["version"] == 1
    world.advance(minutes=1)
    api.patch("/jobs/job", json={"every": "1h", "name": "renamed", "version": 1})
    stale = api.patch("/jobs/renamed", json={"script": "lost", "version": 1})
    assert (stale.status_code, stale.json()["code"]) == (409, "stale_version")
    api.post("/jobs/renamed/pause", json={"reason": "careful"})

    restored = api.post("/jobs/renamed/rollback", json={"version": 1}).json()
    assert (restored["name"], restored["cron"], restored["every"]) == ("job", "0 1 * * *", None)
    assert restored["pause"]["reason"]["detail"] == "careful"
    assert api.get("/jobs/job/diff?before=1&after=4").json()["changes"] == [
        {"field": "enabled", "before": True, "after": False}
    ]
    assert api.post("/jobs/job/rollback", json={"version": 9}).status_code == 404

    api.delete("/jobs/job")
    versions = api.get(f"/jobs/{job.id}/versions").json()["items"]
    assert [each["updated_by"] for each in versions] == ["admin", "admin", "admin", "root"]
    assert versions[0]["updated_at"] == world.now.isoformat()
    assert [change["field"] for change in versions[2]["changes"]] == ["name", "cron", "every"]
    assert [entry["action"] for entry in api.get("/audit?actor=admin").json()["items"]] == [
        *("job.deleted", "job.rolled_back", "job.paused", "job.updated")
    ]


def test_apply_keeps_pauses_history_and_other_sources(api, world):
    world.add("by hand")
    jobs = [{"name": "a", "every": "1h"}, {"name": "b"}]
    assert actions(apply(api, *jobs)) == {"a": "create", "b": "create"}
    paused = api.post("/jobs/a/pause").json()
    assert actions(apply(api, *jobs, prune=True)) == {}
    assert api.get("/jobs/a").json() == paused

    renamed = {"name": "c", "renamed_from": "a", "every": "1h"}
    planned = actions(apply(api, renamed, prune=True, dry_run=True))
    assert names(api) == ["a", "b", "by hand"]
    assert actions(apply(api, renamed, prune=True)) == planned == {"c": "update", "b": "remove"}
    assert (world.job("c").id, world.job("c").enabled) == (paused["id"], False)
    assert actions(apply(api, renamed, prune=True)) == {}
    assert names(api) == ["by hand", "c"]


def test_apply_is_all_or_nothing(api, world):
    apply(api, {"name": "busy"})
    world.start("busy")
    refused = apply(api, {"name": "new"}, prune=True, pools={"crawler": 1})
    assert (refused.status_code, refused.json()["code"]) == (409, "job_active")
    assert apply(api, prune=True).json()["errors"][0]["code"] == "prune_everything"
    assert (names(api), api.get("/pools").json()["items"]) == (["busy"], [])


def test_a_takeover_time_outlasts_the_next_apply(api):
    job = {"name": "job", "cron": "0 * * * *", "timezone": "Asia/Tokyo"}
    apply(api, job, not_before="2027-02-01 09:00")
    assert actions(apply(api, job)) == {}
    assert api.get("/jobs/job").json()["next_run_at"] == "2027-02-01T00:00:00+00:00"


def test_why_accounts_for_each_time(api, world):
    def why(time=None):
        query = {"at": f"2027-01-13 {time}"} if time else {}
        return api.get("/jobs/job/why", params=query).json()

    world.add(cron="0 * * * *", catch_up="none")
    assert why()["code"] == "why_not_yet"
    world.advance(hours=1)
    assert why()["code"] == "why_not_planned"
    world.plan()
    assert why()["code"] == "why_queued"
    [claim] = world.claim()
    world.plan(hours=1)
    world.finish(claim)
    world.plan(hours=3, minutes=5)
    api.post("/jobs/job/pause", json={"reason": "audit", "duration": "1h"})
    world.plan(hours=1)

    expected = {
        "09:00": "why_not_created",
        "11:00": "why_succeeded",
        "11:10": "why_not_due",
        "12:00": "why_not_run",
        "14:00": "why_stretch_not_run",
        "16:00": "why_paused_because",
        "17:00": "why_not_yet",
    }
    assert {time: why(time)["code"] for time in expected} == expected
    assert why("11:00")["run"]["id"] == claim.run_id
    assert "The nearest is Jan 13, 2027, 11:00:00" in why("11:10")["detail"]
    assert why("16:00")["detail"].startswith("admin paused the job")


@on_sqlite
@pytest.mark.parametrize("user", ["job", "run"])
def test_a_pool_in_use_stays(api, world, user):
    api.put("/pools/crawler", json={"limit": 1})
    world.add(pool="crawler")
    if user == "run":
        world.start()
        api.patch("/jobs/job", json={"pool": None})
    assert api.delete("/pools/crawler").json()["code"] == "pool_in_use"
