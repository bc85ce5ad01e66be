"""Sends alerts for outside services, through the real Apprise, to a server on loopback."""

import socket
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import urlsplit

from requests.adapters import HTTPAdapter

from jobs.model.alerts import AlertQuery
from jobs.service.duties.send_alerts import AlertSender
from tests.support.recording_server import recording_server
from tests.support.waiting import wait_for
from tests.support.world import ADMIN


@contextmanager
def in_place_of_every_service(monkeypatch):
    """Yield a server that gets every request of Apprise's. No other host can be looked up."""
    real_send, real_lookup = HTTPAdapter.send, socket.getaddrinfo

    def send(adapter, request, **options):
        request.url = urlsplit(request.url)._replace(scheme="http", netloc=server.address).geturl()
        return real_send(adapter, request, **options | {"proxies": {}})

    def look_up(host, *arguments, **options):
        assert host == "127.0.0.1"
        return real_lookup(host, *arguments, **options)

    with recording_server() as server:
        server.body = b'{"requestId": "1", "errcode": 0}'
        monkeypatch.setattr(HTTPAdapter, "send", send)
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        yield server


def deliver_alerts(world):
    """Return the error of the first alert that fails, or None once all have been sent."""
    poll = timedelta(seconds=1)
    sender = AlertSender(world.store, world.admin.vault, lambda: None, run_url=None, poll=poll)

    def pending():
        return world.admin.alerts.page(ADMIN, AlertQuery(delivery="pending")).items

    wait_for(lambda: sender.step() and (not (waiting := pending()) or waiting[-1].error))
    return next((alert.error for alert in pending() if alert.error), None)


def end_run(world, status, job="job", error=None):
    world.start(job)
    world.finish(world.claim()[0], status, error)
