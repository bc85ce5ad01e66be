"""No route reads more of a body than it needs, or any of it for a caller who lacks the role."""

import asyncio
import json
import random
import re

import httpx
import pytest

from jobs.errors import InvalidInputError, TooLargeError
from jobs.model import limits, validation
from jobs.model.access import Role
from jobs.model.definition import JobDefinition
from jobs.model.job_set import ApplyRequest
from jobs.web.body_sizes import ValueCounter
from jobs.web.console import install
from jobs.web.fess import job_logs, scheduler
from jobs.web.site import create_site
from tests.support.marks import on_sqlite
from tests.support.visitor import PASSWORD, Visitor
from tests.support.world import ADMIN
from tests.web.api.test_roles import NEEDS, headers_by_role

MIB = limits.MIB
# These routes take more than 1 MiB. Each has the least role that may send so much, and its MiB.
LARGE = {
    "POST /api/v1/jobs": (Role.ADMIN, 32),
    "PATCH /api/v1/jobs/{job}": (Role.ADMIN, 32),
    "POST /api/v1/apply": (Role.ADMIN, 64),
    "POST /api/v1/jobs/{job}/runs": (Role.OPERATOR, 8),
    "POST /api/v1/jobs/{job}/calls": (Role.OPERATOR, 8),
    "POST /jobs/{job}/calls": (Role.OPERATOR, 8),
    "POST /api/admin/scheduler/setting": (Role.OPERATOR, 8),
    "PUT /api/admin/scheduler/setting": (Role.OPERATOR, 8),
    "PUT /api/v1/calendars/{name}": (Role.ADMIN, 8),
    "POST /calendars/edit": (Role.ADMIN, 32),
    "POST /jobs/new": (Role.ADMIN, 32),
    "POST /jobs/{job}/edit": (Role.ADMIN, 32),
    "POST /import": (Role.ADMIN, 64),
    "POST /jobs/{job}/start": (Role.OPERATOR, 8),
}


@pytest.fixture
def site(world):
    return create_site(world.admin, dict)


def client_of(site, headers):
    transport = httpx.ASGITransport(site)
    return httpx.AsyncClient(transport=transport, base_url="http://testserver", headers=headers)


def send(site, headers, route, content):
    method, path = route.split()
    url = re.sub(r"{.*?}", "1", path)
    return asyncio.run(client_of(site, headers).request(method, url, content=content))


class Endless:
    """A body that states no length, and counts the whole MiB that are taken from it."""

    def __init__(self, piece=b" "):
        self._piece, self.taken = piece * (MIB // len(piece)), 0

    async def __aiter__(self):
        while self.taken < 100:
            self.taken += 1
            yield self._piece


def all_routes(site):
    documented = site.openapi()["paths"].items()
    routes = {f"{method.upper()} {path}" for path, methods in documented for method in methods}
    for part in (scheduler, job_logs, *install._PAGES):
        routes |= {f"{m} {route.path}" for route in part.router.routes for m in route.methods}
    return routes


@on_sqlite
def test_each_route_takes_only_what_it_needs_and_only_from_its_role(site, world):
    callers = {None: {}, **headers_by_role(world)}
    for role in Role:
        world.admin.users.create(ADMIN, {"name": role, "role": role, "password": PASSWORD})
        secret = world.admin.sign_ins.sign_in(role, PASSWORD)
        callers[role]["Cookie"] = f"jobclock_session={secret}"
    ranks = list(callers)
    world.add("1")
    assert LARGE.keys() < all_routes(site)

    # A route that takes no body does its work, so those that delete the job come last.
    for route in sorted(all_routes(site), key=lambda route: route.startswith("DELETE")):
        if route.endswith("/output"):
            continue  # Starlette drops a body piece by piece while it streams an answer.
        least, mebibytes = LARGE.get(route, (None, 1))
        needed = NEEDS.get(route.replace("/api/v1", "")) if "/api/v1" in route else None
        for rank, (role, headers) in enumerate(callers.items()):
            body = Endless()
            status = send(site, headers, route, body).status_code
            if least and rank >= ranks.index(least):
                assert body.taken == mebibytes + 1, (route, role)
            else:
                assert body.taken <= 2, (route, role)
            if (route, role) == ("PATCH /api/v1/jobs/{job}", Role.OPERATOR):
                assert status == 413  # An operator may send `enabled`.
            elif route == "POST /api/v1/apply" and role in (Role.VIEWER, Role.OPERATOR):
                assert status == 403  # They may ask for a small dry run.
            elif role is None and status == 303:
                assert body.taken <= 1  # A small form is read, to be given back after the sign-in.
            elif rank < ranks.index(needed):
                assert (status, body.taken) == (403 if role else 401, 0), (route, role)
            elif least and rank < ranks.index(least):
                assert body.taken == 0, (route, role)
            elif body.taken:
                assert status == (400 if "/api/admin" in route else 413), (route, role)


@pytest.mark.parametrize("piece", [b"[],", b'"a":0,', "[],".encode("utf-16-le")])
@pytest.mark.parametrize("route", ["POST /api/v1/jobs", "POST /api/v1/apply"])
@on_sqlite
def test_too_many_values_are_refused_as_they_arrive(site, world, route, piece):
    body = Endless(piece)
    answer = send(site, headers_by_role(world)[Role.ADMIN], route, body)
    assert (answer.status_code, answer.json()["code"]) == (413, "too_many_values")
    assert body.taken <= 4


@on_sqlite
def test_the_console_refuses_too_many_values_too(site, world):
    world.admin.users.create(ADMIN, {"name": "ada", "role": "admin", "password": PASSWORD})
    admin, text = Visitor(site).sign_in("ada"), "[" + "[]," * 700_000 + "[]]"
    assert admin.submit("/import", files={"file": ("jobs.json", text)}).status == 413
    assert admin.submit("/jobs/new", {"view": "yaml", "yaml": text}).status == 413
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for body in (b"&" * MIB, b"%" * 6 * MIB):
        assert admin.post("/jobs/new", content=body, headers=form).status_code == 413


@on_sqlite
def test_a_job_with_its_fields_at_their_limits_is_accepted(site, world):
    nested = [[[[[[[[[[]]]]]]]]]] * (MIB // 22 - 1)
    job = {
        "name": "full",
        "script_type": "callable",
        "script": "a:b",
        "args": nested,
        "kwargs": {f"{n:05x}": 0 for n in range(MIB // 12)},
        "stdin": "é" * (MIB // 2),
        "env": {f"V{n}": ",:[{" * 1000 for n in range(limits.VARIABLES)},
    }
    headers = headers_by_role(world)[Role.ADMIN]
    assert send(site, headers, "POST /api/v1/jobs", json.dumps(job)).status_code == 201
    assert world.job("full").kwargs == job["kwargs"]


def test_values_are_counted_outside_strings_wherever_the_pieces_end():
    rng = random.Random(1)
    for _ in range(300):
        texts = ["".join(rng.choices('\\",[a', k=rng.randint(0, 6))) for _ in range(5)]
        body, counter = json.dumps(texts).encode(), ValueCounter(5)
        while body:
            size = rng.randint(1, 4)
            counter.add(body[:size])
            body = body[size:]
        with pytest.raises(TooLargeError):
            counter.add(b",")


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (JobDefinition, dict.fromkeys(map(str, range(50_000)))),
        (JobDefinition, {"retry": dict.fromkeys(map(str, range(50_000)))}),
        (JobDefinition, {"env": dict.fromkeys(map(str, range(50_000)))}),
        (ApplyRequest, {"jobs": [{}] * 50_000}),
    ],
)
def test_validation_stops_when_it_has_enough_errors(model, data, monkeypatch):
    found = []
    monkeypatch.setattr(validation, "problems_of", lambda errors, _: found.extend(errors) or [])
    with pytest.raises(InvalidInputError):
        validation.validated(model, data)
    assert 1000 <= len(found) < 3000


@on_sqlite
def test_large_bodies_of_one_role_are_received_one_at_a_time(site, world):
    headers, events = headers_by_role(world), []

    async def upload(name, role, started, go):
        async def body():
            yield b" " * 100_000
            events.append(name)
            started.set()
            await go.wait()
            yield b'{"cron": "@daily"}'

        client = client_of(site, headers[role])
        assert (await client.post("/api/v1/schedules/preview", content=body())).is_success

    async def main():
        first, other, go = asyncio.Event(), asyncio.Event(), asyncio.Event()
        async with asyncio.TaskGroup() as group:
            group.create_task(upload("first", Role.VIEWER, first, go))
            await first.wait()
            group.create_task(upload("second", Role.VIEWER, asyncio.Event(), go))
            group.create_task(upload("admin's", Role.ADMIN, other, go))
            await other.wait()
            small = client_of(site, headers[Role.VIEWER])
            assert (await small.post("/api/v1/schedules/preview", json={"every": 9})).is_success
            events.append("small")
            go.set()

    asyncio.run(main())
    assert events == ["first", "admin's", "small", "second"]


@on_sqlite
def test_forecasts_are_worked_out_one_at_a_time(site, world, monkeypatch):
    world.add(cron="* * * * *")
    forecast, events = world.admin.forecast, []

    def noted(*arguments):
        events.append("begins")
        answer = forecast(*arguments)
        events.append("ends")
        return answer

    async def main():
        client = client_of(site, headers_by_role(world)[Role.VIEWER])
        await asyncio.gather(*(client.get("/api/v1/forecast") for _ in range(8)))

    monkeypatch.setattr(world.admin, "forecast", noted)
    asyncio.run(main())
    assert events == ["begins", "ends"] * 8
