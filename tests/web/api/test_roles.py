"""Walks every route of the OpenAPI document with no token and with each role."""

import re

from jobs.model.access import Role
from jobs.store.db.schema import tokens
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

ANYONE, VIEWER, OPERATOR = None, Role.VIEWER, Role.OPERATOR

# The least role that each route needs. A new route fails the walk until it is listed here.
NEEDS = {
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
    "GET /jobs": VIEWER,
    "POST /jobs": Role.ADMIN,
    "GET /jobs/{job}": VIEWER,
    "PATCH /jobs/{job}": Role.ADMIN,
    "DELETE /jobs/{job}": Role.ADMIN,
    "POST /jobs/{job}/pause": OPERATOR,
    "POST /jobs/{job}/resume": OPERATOR,
    "GET /jobs/{job}/state": VIEWER,
    "PUT /jobs/{job}/state": Role.ADMIN,
    "DELETE /jobs/{job}/state": Role.ADMIN,
    "GET /jobs/{job}/why": VIEWER,
    "GET /jobs/{job}/versions": VIEWER,
    "GET /jobs/{job}/versions/{version}": VIEWER,
    "GET /jobs/{job}/diff": VIEWER,
    "POST /jobs/{job}/rollback": Role.ADMIN,
    "POST /apply": Role.ADMIN,
    "POST /schedules/preview": VIEWER,
    "POST /jobs/{job}/runs": OPERATOR,
    "POST /jobs/{job}/stop": OPERATOR,
    "GET /runs": VIEWER,
    "GET /runs/{id}": VIEWER,
    "POST /runs/{id}/stop": OPERATOR,
    "POST /runs/{id}/rerun": OPERATOR,
    "POST /runs/{id}/steps/{step}/approve": OPERATOR,
    "POST /runs/{id}/steps/{step}/reject": OPERATOR,
    "GET /runs/{id}/output": VIEWER,
    "POST /runs/{id}/output/next": VIEWER,
    "GET /jobs/{job}/calls": VIEWER,
    "POST /jobs/{job}/calls": OPERATOR,
    "DELETE /jobs/{job}/calls": OPERATOR,
    "DELETE /jobs/{job}/calls/{key}": OPERATOR,
    "GET /attention": VIEWER,
    "GET /nodes": VIEWER,
    "POST /nodes/{node}/drain": Role.ADMIN,
    "DELETE /nodes/{node}/drain": Role.ADMIN,
    "GET /pools": VIEWER,
    "GET /teams": VIEWER,
    "PUT /teams/{name}": Role.ADMIN,
    "DELETE /teams/{name}": Role.ADMIN,
    "POST /jobs/{job}/hook": Role.ADMIN,
    "DELETE /jobs/{job}/hook": Role.ADMIN,
    "PUT /pools/{name}": Role.ADMIN,
    "DELETE /pools/{name}": Role.ADMIN,
    "GET /tokens": Role.ADMIN,
    "POST /tokens": Role.ADMIN,
    "DELETE /tokens/{name}": Role.ADMIN,
    "GET /users": Role.ADMIN,
    "POST /users": Role.ADMIN,
    "PATCH /users/{name}": Role.ADMIN,
    "DELETE /users/{name}": Role.ADMIN,
    "GET /secrets": Role.ADMIN,
    "PUT /secrets/{name}": Role.ADMIN,
    "DELETE /secrets/{name}": Role.ADMIN,
    "GET /audit": VIEWER,
    "GET /channels": VIEWER,
    "PUT /channels/{name}": Role.ADMIN,
    "DELETE /channels/{name}": Role.ADMIN,
    "POST /channels/{name}/test": Role.ADMIN,
    "GET /alerts": VIEWER,
    "POST /jobs/{job}/snooze": OPERATOR,
    "DELETE /jobs/{job}/snooze": OPERATOR,
    "GET /calendars": VIEWER,
    "PUT /calendars/{name}": Role.ADMIN,
    "DELETE /calendars/{name}": Role.ADMIN,
    "POST /jobs/{job}/backfill": OPERATOR,
    "DELETE /jobs/{job}/backfill": OPERATOR,
    "GET /forecast": VIEWER,
    "GET /metrics": VIEWER,
}


def headers_by_role(world):
    made = [world.admin.tokens.create(ADMIN, {"name": f"a-{role}", "role": role}) for role in Role]
    return {each.role: {"Authorization": f"Bearer {each.token}"} for each in made}


@on_sqlite
def test_each_route_needs_its_role(api, world):
    """Nothing that the requests name exists, and they have no body: the role must come first."""
    del api.headers["Authorization"]
    callers = {None: {}, **headers_by_role(world)}
    ranks = list(callers)
    routes = {
        f"{method.upper()} {path.removeprefix('/api/v1')}": (method, path, operation)
        for path, operations in api.app.openapi()["paths"].items()
        for method, operation in operations.items()
    }
    heads = {each.replace("GET", "HEAD"): NEEDS[each] for each in NEEDS if each.startswith("GET")}
    needs = NEEDS | heads
    assert routes.keys() == needs.keys()

    for route, (method, path, operation) in routes.items():
        url = "http://testserver" + re.sub(r"{\w+}", "1", path)
        needed = [each for each in operation.get("parameters", []) if each.get("required")]
        query = {each["name"]: 1 for each in needed if each["in"] == "query"}
        for role, headers in callers.items():
            status = api.request(method, url, params=query, headers=headers).status_code
            if ranks.index(role) < ranks.index(needs[route]):
                assert status == (403 if role else 401), (route, role)
            else:
                assert status < 300 or status in (404, 422), (route, role)
            assert str(status) in operation["responses"], (route, role)


@on_sqlite
def test_an_operator_may_patch_only_enabled(api, world):
    world.add()
    headers = headers_by_role(world)

    def status(role, **fields):
        return api.patch("/jobs/job", json=fields, headers=headers[role]).status_code

    assert status(VIEWER, enabled=False) == 403
    assert status(OPERATOR, enabled=False, script="other") == 403
    assert status(OPERATOR, enabled=False, version=1) == 200
    assert (world.job().enabled, world.job().script) == (False, "true")


def test_a_token_is_stored_hashed_and_ends_when_revoked_or_expired(api, world):
    def create(name, **expiry):
        return api.post("/tokens", json={"name": name, "role": "viewer", **expiry})

    def code_with(token):
        return api.get("/jobs", headers={"Authorization": f"Bearer {token}"}).json().get("code")

    brief, lasting = create("brief", expires_in="1h").json()["token"], create("ada").json()["token"]
    with world.store.read() as tx:
        assert brief not in str(tx.execute(tokens.select()).all())
    assert brief not in api.get("/tokens").text + api.get("/audit").text
    assert [create(name).status_code for name in ("ada", "admin", "jobclock")] == [409] * 3
    assert create("late", expires_at="2020-01-01").json()["errors"][0]["code"] == "past_time"

    assert (code_with(brief), code_with(lasting)) == (None, None)
    world.advance(hours=1)
    api.delete("/tokens/ada")
    assert (code_with(brief), code_with(lasting)) == ("token_expired", "token_invalid")
