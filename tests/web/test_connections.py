"""Clients that stop halfway, or send more than is wanted, cost only their own requests."""

import http.client
import resource
import socket
import sys
from contextlib import ExitStack, closing, suppress

import httpx
import pytest

from jobs.web import connections
from jobs.web.server import WebServer
from jobs.web.site import create_site
from tests.support.marks import on_sqlite
from tests.support.served import TOKEN
from tests.support.waiting import wait_for
from tests.support.world import ADMIN

pytestmark = on_sqlite

SIGNED = f"Host: here\r\nAuthorization: Bearer {TOKEN}\r\n"
HALF_SENT = [
    "",
    "GET /healthz HTTP/1.1\r\nHo",
    f"POST /api/v1/jobs HTTP/1.1\r\n{SIGNED}Content-Length: 99\r\n\r\n{{",
    f"POST /api/v1/jobs HTTP/1.1\r\n{SIGNED}Transfer-Encoding: chunked\r\n\r\n9\r\n{{",
    f"POST /api/v1/jobs HTTP/1.1\r\n{SIGNED}Content-Length: 99\r\nExpect: 100-continue\r\n\r\n",
    "POST /api/v1/jobs HTTP/1.1\r\nHost: here\r\nContent-Length: 99\r\n\r\n{",
    "POST /sign-in HTTP/1.1\r\nHost: here\r\nContent-Length: 99\r\n\r\nname=",
]


@pytest.fixture
def url(world, monkeypatch):
    monkeypatch.setattr(connections, "_TIMEOUT_SECONDS", 1.5)
    with closing(WebServer("127.0.0.1", 0)) as server:
        server.start(create_site(world.admin, dict))
        yield httpx.URL(server.url)


def connect(url, text):
    client = socket.create_connection((url.host, url.port), timeout=40)
    with suppress(ConnectionError):
        client.sendall(text.encode())
    return client


def is_closed(client, more=b""):
    client.setblocking(False)
    try:
        client.send(more)
        return not client.recv(65536)
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


def test_half_sent_requests_time_out_while_followers_and_idle_connections_stay(url, world):
    run = world.start(world.add().id)
    path = f"/api/v1/runs/{run.id}/output?follow=true"
    follower = connect(url, f"GET {path} HTTP/1.1\r\n{SIGNED}\r\n")
    idle, used = (connect(url, f"GET /healthz HTTP/1.1\r\n{SIGNED}\r\n") for _ in range(2))
    for client in (follower, idle, used):
        assert client.recv(65536).startswith(b"HTTP/1.1 200")
    used.sendall(b"GET /hea")
    half_sent = [used, *(connect(url, text) for text in HALF_SENT)]
    trickling = [
        connect(url, "GET /healthz HTTP/1.1\r\nX: "),
        connect(url, f"POST /api/v1/jobs HTTP/1.1\r\n{SIGNED}Content-Length: 99999\r\n\r\n"),
    ]

    wait_for(lambda: {is_closed(client, b"x") for client in trickling} == {True})
    wait_for(lambda: all(map(is_closed, half_sent)))
    assert not any(is_closed(client) for client in (follower, idle) * 2)


def test_a_body_that_keeps_coming_may_take_longer_than_the_timeout(url):
    def body():
        for _ in range(2):
            with connect(url, "") as silent:
                while not is_closed(silent):
                    yield b" " * 12_000  # Each piece earns nearly the whole timeout back.
                    httpx.get(url.join("/healthz"))
        yield b'{"name": "slow", "script": "true"}'

    headers = {"Authorization": f"Bearer {TOKEN}"}
    assert httpx.post(url.join("/api/v1/jobs"), content=body(), headers=headers).status_code == 201


@pytest.mark.parametrize("after", ["close", "keep-alive"])
@pytest.mark.parametrize(("role", "status"), [("viewer", 403), ("admin", 413)])
def test_a_client_that_sends_all_before_it_reads_gets_its_refusal(url, world, after, role, status):
    token = world.admin.tokens.create(ADMIN, {"name": "ada", "role": role}).token
    with closing(http.client.HTTPConnection(url.host, url.port)) as client:
        headers = {"Authorization": f"Bearer {token}", "Connection": after}
        client.request("POST", "/api/v1/jobs", b"[]," * 10_000_000, headers)
        assert client.getresponse().status == status


@pytest.mark.skipif(sys.platform != "linux", reason="uses prlimit")
def test_more_half_sent_requests_than_descriptors_hold_up_no_one(serve):
    service = serve()
    url, pid = httpx.URL(service.url), service.process.pid
    service.add("echo waiting; until [ -e go ]; do sleep 0.05; done; echo done")
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (200, 200))
    path = f"/runs/{service.start()}/output?follow=true"
    with service.api.stream("GET", path) as follower, ExitStack() as stack:
        lines = follower.iter_lines()
        assert next(lines) == "waiting"
        idle = stack.enter_context(connect(url, f"GET /healthz HTTP/1.1\r\n{SIGNED}\r\n"))
        idle.recv(65536)
        for number in range(600):
            stack.enter_context(connect(url, HALF_SENT[number % len(HALF_SENT)]))
        assert service.execute("touch go")["status"] == "succeeded"
        assert list(lines) == ["done"]
        assert not any(is_closed(idle) for _ in range(2))
    assert not service.events("asyncio") + service.events("uvicorn.error")
