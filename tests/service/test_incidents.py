"""A recovery closes the incident of its own job, and no other."""

import json
import re

import pytest

from jobs.model.run import Status
from tests.support.channels import deliver_alerts, end_run, in_place_of_every_service
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

pytestmark = on_sqlite

UUID = "01234567-89ab-4def-8123-456789abcdef"
PAGERDUTY, OPSGENIE = "pagerduty://routing@key", "opsgenie://key"


@pytest.fixture
def server(monkeypatch):
    with in_place_of_every_service(monkeypatch) as server:
        yield server


def add_channel(world, url):
    world.admin.channels.put(ADMIN, "ops", {"url": url, "default": True})


def sent(world, server):
    assert deliver_alerts(world) is None
    return [f"{each.method} {each.path} {each.body.decode()}" for each in server.requests]


def key_in(request):
    return re.search(r"jobclock-[0-9a-f]{32}", request)[0]


@pytest.mark.parametrize(
    ("url", "closes"),
    [
        (PAGERDUTY, '"event_action": "resolve"'),
        (OPSGENIE, r"POST /v2/alerts/jobclock-\w+/close\?identifierType=alias"),
        ("jira://key", r"/integration/v2/alerts/jobclock-\w+/close\?identifierType=alias"),
        (f"firehydrant://{UUID}", '"status": "CLOSED"'),
        (f"goalert://127.0.0.1/{UUID}", '"action": "close"'),
        ("ilert://il1api0123456789abcdef", '"eventType": "RESOLVE"'),
        ("incidentio://01GW2G3V0S59R238FAHPDS1R66/token", '"status": "resolved"'),
        ("opsimate://key@127.0.0.1", '"status": "resolved"'),
        ("pagertree://int_0123456789", '"event_type": "resolve"'),
        ("signl4://secret", '"X-S4-Status": "resolved"'),
        ("splunk://routing@key", '"message_type": "RECOVERY"'),
        (f"squadcast://{'a' * 40}", '"status": "resolve"'),
    ],
)
def test_a_recovery_closes_the_incident_of_its_job(world, server, url, closes):
    add_channel(world, url)
    for name in ("job", "other"):
        world.add(name)
        end_run(world, Status.FAILED, name)
    end_run(world, Status.SUCCEEDED)
    failure, other, recovery = requests = sent(world, server)
    assert key_in(failure) == key_in(recovery) != key_in(other)
    assert [bool(re.search(closes, request)) for request in requests] == [False, False, True]


def test_a_close_that_is_refused_is_not_counted_as_sent(world, server):
    add_channel(world, OPSGENIE)
    world.add()
    end_run(world, Status.FAILED)
    deliver_alerts(world)
    server.status = 401
    end_run(world, Status.SUCCEEDED)
    assert "401" in deliver_alerts(world).detail


def test_a_test_of_the_channel_makes_a_request(world, server):
    add_channel(world, OPSGENIE)
    assert world.admin.channels.test(ADMIN, "ops").sent
    assert [request.path for request in server.requests] == ["/v2/alerts"]


def test_a_miss_that_no_recovery_ends_does_not_hide_a_later_failure(world, server):
    add_channel(world, PAGERDUTY)
    world.add(cron="@hourly", catch_up="none")
    world.plan(hours=3, minutes=5)
    end_run(world, Status.FAILED)
    miss, failure = sent(world, server)
    assert key_in(miss) != key_in(failure)


@pytest.mark.parametrize(
    ("url", "last"),
    [
        (f"{PAGERDUTY}?action=trigger", '"event_action": "trigger"'),
        (f"{PAGERDUTY}?dedup=mine", '"event_action": "resolve", "dedup_key": "mine"'),
        (f"{OPSGENIE}?alias=my/own", "/v2/alerts/my%2Fown/close?"),
        (f"{OPSGENIE}?:success=note", "/notes?identifierType=alias"),
        ("splunk://routing@key/mine", '"entity_id": "mine"'),
    ],
)
def test_the_options_of_the_url_win(world, server, url, last):
    add_channel(world, url)
    world.add()
    end_run(world, Status.FAILED)
    end_run(world, Status.SUCCEEDED)
    assert last in sent(world, server)[-1]


def test_a_recovery_is_never_lost_in_a_digest(world, server, monkeypatch):
    monkeypatch.setattr("jobs.service.duties.send_alerts._DIGEST_ABOVE", 1)
    add_channel(world, PAGERDUTY)
    for name in "abc":
        world.add(name)
    end_run(world, Status.FAILED, "a")
    deliver_alerts(world)
    end_run(world, Status.FAILED, "b")
    end_run(world, Status.FAILED, "c")
    end_run(world, Status.SUCCEEDED, "a")
    failure, digest, recovery = sent(world, server)
    assert "2 alerts" in digest
    assert key_in(failure) == key_in(recovery) != key_in(digest)
    assert json.loads(server.requests[-1].body)["event_action"] == "resolve"
