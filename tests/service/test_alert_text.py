"""An alert fits into one message of its service, in any script."""

import json

import pytest

from jobs.messages import verbatim
from jobs.model.alerts import AlertKind
from jobs.service.notification import Notification, send_notification
from jobs.store.alerts import channels
from jobs.store.alerts.outbox import PendingAlert
from tests.support.channels import in_place_of_every_service
from tests.support.marks import on_sqlite
from tests.support.world import ADMIN

pytestmark = on_sqlite


@pytest.fixture
def request_for(world, monkeypatch):
    def send(url, *, headline="It failed.", reason="Why.", output="", count=1):
        world.admin.channels.put(ADMIN, "ops", {"url": url})
        with world.store.read() as tx:
            channel = channels.by_name(tx)["ops"]
        words = verbatim(headline), verbatim(reason)
        alerts = [PendingAlert(1, AlertKind.FAILING, *words, None, world.now, 0)] * count
        notification = Notification(alerts, output=output)
        assert send_notification(channel, world.admin.vault, notification) is None
        return json.loads(server.requests[-1].body)

    with in_place_of_every_service(monkeypatch) as server:
        yield send


@pytest.mark.parametrize("letter", ["x", "я", "語", "🔥", '"'])
def test_ntfy_gets_a_message_and_never_an_attachment(request_for, letter):
    url, long = "ntfy://127.0.0.1/topic?mode=private", letter * 10_000
    with_output = request_for(url, output=f"{long}end")["message"]
    assert with_output.startswith("Why.")
    assert with_output.endswith(f"{letter * 500}end")
    with_reason = request_for(url, reason=long)["message"]
    digest = request_for(url, headline=letter * 100, count=60)["message"]
    assert max(len(text.encode()) for text in (with_output, with_reason, digest)) < 4096


def test_wecom_counts_bytes_too(request_for):
    text = request_for("wecombot://key", output="語" * 3000)["text"]["content"]
    assert 2000 < len(text.encode()) <= 2048


def test_a_long_title_is_cut(request_for):
    title = request_for("splunk://routing@key", headline="long " * 20)["entity_display_name"]
    assert (len(title), title[-1]) == (60, "…")
