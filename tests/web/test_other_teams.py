"""Every route, as the admin of another team. A new route fails here until it is in a table.

All that the team red has is named after zebras, so that no answer can show any of it unnoticed.
"""

import re

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import select

from jobs.model.run import Status
from jobs.store.db.schema import metadata
from jobs.web.console.install import install_console
from jobs.web.site import create_site
from tests.support.teams import add_team
from tests.support.visitor import PASSWORD, Visitor
from tests.support.workflows import end, step
from tests.support.world import ADMIN

V1, FESS = "/api/v1", "/api/admin"
CALL = {"key": "order", "delay": "1h"}
SPAN = {"since": "2027-01-01", "until": "2027-01-02"}
SETTING = {
    "id": "JOB",
    "version_no": 1,
    "sort_order": 0,
    "name": "x",
    "target": "all",
    "script_type": "shell",
    "script_data": "true",
}

# These name something of red's, so for blue it must not exist. Each has what it sends.
HIDDEN = {
    **{
        f"GET {V1}/jobs/{{job}}{rest}": {}
        for rest in ("", "/why", "/versions", "/versions/{version}", "/state", "/calls")
    },
    f"GET {V1}/jobs/{{job}}/diff": {"before": 1, "after": 1},
    **{f"GET {V1}/runs/{{id}}{rest}": {} for rest in ("", "/output")},
    **{
        f"POST {V1}/runs/{{id}}/{rest}": {}
        for rest in ("output/next", "steps/{step}/approve", "steps/{step}/reject", "rerun", "stop")
    },
    **{
        f"POST {V1}/jobs/{{job}}/{rest}": {} for rest in ("runs", "pause", "resume", "hook", "stop")
    },
    f"POST {V1}/jobs/{{job}}/snooze": {"duration": "1h"},
    f"POST {V1}/jobs/{{job}}/rollback": {"version": 1},
    f"POST {V1}/jobs/{{job}}/backfill": SPAN,
    f"POST {V1}/jobs/{{job}}/calls": CALL,
    f"PATCH {V1}/jobs/{{job}}": {"description": "changed"},
    f"PUT {V1}/jobs/{{job}}/state": {"values": {}},
    f"PUT {V1}/secrets/{{name}}?team=red": {"value": "changed"},
    f"PUT {V1}/channels/{{name}}?team=red": {"language": "de"},
    f"POST {V1}/channels/{{name}}/test?team=red": {},
    **{
        f"DELETE {V1}/jobs/{{job}}/{rest}": {}
        for rest in ("snooze", "state", "hook", "backfill", "calls/{key}", "calls?all=true")
    },
    **{f"DELETE {V1}/{kind}/{{name}}?team=red": {} for kind in ("secrets", "channels")},
    f"DELETE {V1}/jobs/{{job}}": {},
    f"GET {FESS}/scheduler/setting/{{job}}": {},
    f"GET {FESS}/joblog/log/{{log_id}}": {},
    **{f"{method} {FESS}/scheduler/{{job}}/stop": {} for method in ("POST", "PUT")},
    **{f"{method} {FESS}/scheduler/setting": SETTING for method in ("POST", "PUT")},
    f"DELETE {FESS}/scheduler/setting/{{job}}": {},
    f"DELETE {FESS}/joblog/log/{{log_id}}": {},
    **{
        f"GET /jobs/{{job}}{rest}": {}
        for rest in (
            "",
            "/why",
            "/edit",
            "/state",
            "/calls",
            "/backfill",
            "/hook",
            "/versions",
            "/versions/{number}",
        )
    },
    "GET /jobs/new": {"like": "JOB"},
    **{f"GET /runs/{{run_id}}{rest}": {} for rest in ("", "/output")},
    **{
        f"POST /runs/{{run_id}}/{rest}": {"step": "second"}
        for rest in ("approve", "reject", "rerun", "stop")
    },
    **{
        f"POST /jobs/{{job}}/{rest}": {
            "duration": "1h",
            "key": "order",
            "version": "1",
            "name": "x",
            "script": "true",
            **SPAN,
        }
        for rest in (
            *(
                "start",
                "pause",
                "snooze",
                "unsnooze",
                "hook",
                "hook/revoke",
                "state",
                "rollback",
                "edit",
            ),
            *("backfill", "backfill/stop", "calls", "calls/cancel", "calls/cancel-all", "delete"),
        )
    },
    "POST /secrets": {"name": "ZEBRA", "team": "red", "value": "changed"},
    "POST /channels": {"name": "ZEBRA", "team": "red", "url": "json://127.0.0.1:9/"},
    **{
        f"POST /{rest}": {"name": "red/ZEBRA"}
        for rest in ("channels/test", "channels/delete", "secrets/delete")
    },
}
# These show red's things to red, and leave them out for blue.
FILTERED = [
    *(
        f"GET {V1}/{rest}"
        for rest in (
            "jobs",
            "runs",
            "alerts",
            "audit",
            "attention",
            "forecast",
            "secrets",
            "channels",
            "pools",
            "teams",
        )
    ),
    *(f"GET {V1}/{rest}?q=ebr" for rest in ("jobs", "runs", "alerts", "audit")),
    f"GET {V1}/jobs?team=red",
    f"GET {V1}/runs?status=failed&since=2027-01-01",
    "GET /metrics",
    *(
        f"{method} {FESS}/{rest}"
        for method in ("GET", "POST", "PUT")
        for rest in ("scheduler/settings", "joblog/logs")
    ),
    *(
        f"GET /{rest}"
        for rest in (
            "",
            "attention",
            "jobs",
            "runs",
            "timeline",
            "alerts",
            "audit",
            "secrets",
            "channels",
            "pools",
            "teams",
            "jobs/new",
        )
    ),
]
# These get a refusal that is the same whether or not red's thing exists.
JOB_OF_RED = {"name": "new", "script": "true", "team": "red"}
REFUSED = {
    f"POST {V1}/jobs": JOB_OF_RED,
    f"POST {V1}/apply": {"jobs": [JOB_OF_RED]},
    **{f"{method} {FESS}/scheduler/{{job}}/start": {} for method in ("POST", "PUT")},
    "POST /jobs/new": JOB_OF_RED,
    "POST /import": {"text": "jobs: [{name: new, script: x}]", "team": "red"},
    "POST /actions/{action}": {"job": "JOB"},
}
FOR_THE_INSTALLATION = [
    *(f"GET {V1}/{kind}" for kind in ("nodes", "tokens", "users")),
    *(f"POST {V1}/{rest}" for rest in ("tokens", "users", "nodes/{node}/drain")),
    *(f"PUT {V1}/{kind}/{{name}}" for kind in ("pools", "calendars", "teams")),
    *(
        f"DELETE {V1}/{kind}/{{name}}"
        for kind in ("pools", "calendars", "teams", "tokens", "users")
    ),
    f"PATCH {V1}/users/{{name}}",
    f"DELETE {V1}/nodes/{{node}}/drain",
    *(f"GET /{rest}" for rest in ("nodes", "tokens", "users", "calendars/edit")),
    *(
        f"POST /{kind}{rest}"
        for kind in ("pools", "teams", "tokens", "users")
        for rest in ("", "/delete")
    ),
    *(
        f"POST /{rest}"
        for rest in ("nodes/drain", "nodes/resume", "calendars/edit", "calendars/delete")
    ),
]
# These have nothing of any team, or have an authority of their own.
SHARED = [
    *(f"{method} {FESS}/{{rest:path}}" for method in ("GET", "POST", "PUT", "DELETE")),
    *(
        f"GET /{rest}"
        for rest in (
            "healthz",
            "readyz",
            "openapi.json",
            "api/v1/health",
            "api/v2/health",
            "api/v1/calendars",
        )
    ),
    *(
        f"GET /{rest}"
        for rest in (
            "calendars",
            "calendars/months",
            "import",
            "sign-in/provider",
            "sign-in/callback",
        )
    ),
    *(
        f"{method} /{rest}"
        for method in ("GET", "POST")
        for rest in (
            "sign-in",
            "setup",
            "recover",
            "password",
            "hooks/{key}",
            "hooks/{key}/{ending}",
        )
    ),
    *(
        f"POST /{rest}"
        for rest in (
            "schedule-preview",
            "steps-preview",
            "api/v1/schedules/preview",
            "language",
            "sign-out",
        )
    ),
]


class Member:
    """A team's admin, with a token and a browser."""

    def __init__(self, world, site, team):
        user = {"name": f"{team}-admin", "password": PASSWORD, "teams": {team: "admin"}}
        world.admin.users.create(ADMIN, user)
        token = world.admin.tokens.create(ADMIN, {"name": team, "role": "admin", "team": team})
        self.api = TestClient(site, headers={"Authorization": f"Bearer {token.token}"})
        self.browser = Visitor(site).sign_in(user["name"])
        self.form_token = self.browser.open("/").fields["form_token"]

    def send(self, route, data, job):
        method, path = route.split()
        named = {"job": job, "name": "ZEBRA", "step": "second", "key": "order", "action": "pause"}
        path = re.sub(r"\{(\w+)\}", lambda found: named.get(found[1], "1"), path)
        data = {name: job if value == "JOB" else value for name, value in data.items()}
        is_api = path.startswith(("/api/", "/metrics"))
        if method == "GET":
            return (self.api if is_api else self.browser).get(path, params=data or None)
        if is_api:
            return self.api.request(method, path, json=data)
        return self.browser.post(path, data={"form_token": self.form_token, **data})


@pytest.fixture
def site(world):
    world.admin.cluster.put_pool(ADMIN, "zebra-pool", {"limit": 9})
    red = add_team(world, "red", user="zebra", pools=["zebra-pool"])
    add_team(world, "blue")
    world.admin.secrets.put(red, "ZEBRA", {"value": "zebra"})
    world.admin.channels.put(red, "ZEBRA", {"url": "json://127.0.0.1:9/", "default": True})
    steps = [step("first"), step("second", "first", approval=True)]
    fields = {"team": "red", "cron": "* * * * *", "overlap": "allow", "script": "echo zebra"}
    world.add("zebra-flow", steps=steps, pool="zebra-pool", **fields)
    world.add("zebra-gone", **fields)
    world.start("zebra-flow")
    end(world, *world.claim(), zebras=3)
    for name in ("zebra-gone", "zebra-flow"):
        world.start(name)
        end(world, *world.claim(), Status.FAILED)
    world.admin.jobs.delete(ADMIN, "zebra-gone")
    world.admin.calls.schedule(red, "zebra-flow", CALL)
    world.add("own", team="blue", cron="* * * * *")
    return create_site(world.admin, dict)


def routes_of(app):
    for route in app.routes:
        # FastAPI keeps an included router as one entry.
        for each in (
            route.effective_route_contexts()
            if hasattr(route, "effective_route_contexts")
            else [route]
        ):
            yield from (
                f"{method} {each.path}"
                for method in getattr(each, "methods", ())
                if method != "HEAD"
            )


def everything_in(world):
    with world.store.read() as tx:
        tables = (each for each in metadata.sorted_tables if each.name != "commit_marks")
        return {each.name: sorted(map(repr, tx.execute(select(each)))) for each in tables}


def is_not_found(answer):
    return (
        answer.status_code == 404
        or "There is no " in answer.text
        or "Failed to stop" in answer.text
    )


def test_every_route_is_in_a_table(world, site):
    found = {*routes_of(site), *routes_of(install_console(FastAPI(), world.admin))}
    listed = {
        each.partition("?")[0]
        for each in (*HIDDEN, *FILTERED, *REFUSED, *FOR_THE_INSTALLATION, *SHARED)
    }
    assert found == listed


def test_another_teams_things_do_not_exist_and_do_not_change(world, site):
    red, blue = Member(world, site, "red"), Member(world, site, "blue")
    job, before = world.job("zebra-flow"), everything_in(world)
    for route, data in HIDDEN.items():
        for name in (job.id, job.name):
            answer = blue.send(route, data, name)
            assert answer.status_code == (400 if FESS in route else 404), (route, answer.text)
            assert is_not_found(answer), (route, answer.text)
            assert "zebra" not in answer.text.replace(name, ""), route
    for route, data in REFUSED.items():
        answer = blue.send(route, data, job.id)
        assert answer.status_code in (400, 409, 422), (route, answer.text)
        assert "zebra" not in answer.text, route
    for route in FOR_THE_INSTALLATION:
        assert blue.send(route, {}, job.id).status_code == 403, route
    assert everything_in(world) == before
    # The same requests do reach something when the right team sends them.
    for route, data in HIDDEN.items():
        if route.startswith("GET"):
            assert red.send(route, data, job.id).status_code == 200, route
    assert not is_not_found(red.send(f"POST {V1}/runs/{{id}}/steps/{{step}}/approve", {}, job.id))


def test_lists_counts_and_pages_leave_another_team_out(world, site):
    red, blue = Member(world, site, "red"), Member(world, site, "blue")
    for route in FILTERED:
        assert "zebra" in red.send(route, {}, "").text.lower(), route
        answer = blue.send(route, {}, "")
        assert answer.status_code == 200, (route, answer.text)
        assert "zebra" not in answer.text.lower(), route
    assert blue.api.get(f"{V1}/attention").json()["jobs"] == 1
    assert blue.api.get(f"{FESS}/joblog/logs").json()["response"]["total"] == 0
    assert blue.api.get(f"{V1}/forecast").json()["total"] == 24 * 60
    assert 'jobclock_jobs{state="enabled"} 1.0' in blue.api.get("/metrics").text
    assert "jobclock_calls_waiting 0.0" in blue.api.get("/metrics").text
    assert blue.api.get(f"{V1}/runs", params={"job": "zebra-gone"}).status_code == 404
    assert red.api.get(f"{V1}/runs", params={"job": "zebra-gone"}).json()["items"]
    for route in SHARED:
        answer = blue.send(route, {}, "")
        assert answer.status_code < 500, route
        assert "zebra" not in answer.text.lower(), route
