"""The web server, as proxies and clients meet it."""

import httpx
import pytest
from fastapi.testclient import TestClient

from jobs.admin.output import OutputReader
from jobs.errors import SetupError
from jobs.store.db.database import unavailable
from jobs.web.server import WebServer
from jobs.web.site import create_site
from tests.support.marks import on_sqlite
from tests.support.served import TOKEN


@on_sqlite
def test_a_shutdown_breaks_off_a_follower_and_logs_no_error(serve):
    service = serve(slots=0, WEB_CONCURRENCY="auto")
    run_id = service.start(service.add("true")["id"])
    with service.api.stream("GET", f"/runs/{run_id}/output?follow=true") as response:
        assert service.terminate() == 0
        with pytest.raises(httpx.RemoteProtocolError):  # So that it is not taken for the end.
            response.read()
    assert not service.events("uvicorn.error")


@on_sqlite
def test_an_offer_to_upgrade_is_ignored_quietly(serve):
    """Java's HTTP client makes one with every request."""
    service = serve()
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    created = service.api.post("/jobs", json={"name": "job", "script": "true"}, headers=offer)
    assert created.status_code == 201
    service.terminate()
    assert not service.events("uvicorn.error")


@on_sqlite
def test_output_that_cannot_be_read_is_a_problem_and_not_a_broken_200(world, monkeypatch):
    def fail(_):
        raise unavailable("gone")

    run = world.start(world.add().id)
    monkeypatch.setattr(OutputReader, "read", fail)
    client = TestClient(
        create_site(world.admin, dict), headers={"Authorization": f"Bearer {TOKEN}"}
    )
    assert client.get(f"/api/v1/runs/{run.id}/output").status_code == 503


def test_a_host_that_cannot_be_encoded_is_explained():
    with pytest.raises(SetupError, match="Cannot listen"):
        WebServer("é" * 70, 0)
