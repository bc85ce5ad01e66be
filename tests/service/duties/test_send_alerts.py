"""Alerts on their way to real HTTP and SMTP servers."""

import email
import email.policy
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from jobs.messages import verbatim
from jobs.model.alerts import AlertQuery
from jobs.model.run import Status
from jobs.service.duties.ping import Pinger
from jobs.service.duties.send_alerts import AlertSender
from jobs.service.notification import _open
from jobs.store.alerts import outbox
from jobs.store.catalog import nodes
from jobs.store.db.database import Database
from tests.support.marks import on_sqlite
from tests.support.waiting import wait_for
from tests.support.world import ADMIN


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/hunter2"
        self.status = 200
        self.headers = {}
        self.accepted = []
        self.asked = threading.Event()
        self.answering = threading.Event()
        self.answering.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.server.status
        self.server.asked.set()
        self.server.answering.wait()
        if status == 200:
            self.server.accepted.append(json.loads(body) if body else self.path)
        self.send_response(status)
        for header in self.server.headers.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_POST()


@pytest.fixture
def new_webhook():
    started = []

    def start():
        started.append(Webhook())
        threading.Thread(target=started[-1].serve_forever, args=[0.02]).start()
        return started[-1]

    yield start
    for server in started:
        server.answering.set()
        server.shutdown()
        server.server_close()


@pytest.fixture
def webhook(new_webhook):
    return new_webhook()


class Mailbox(list):
    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address.startswith("gone@"):
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.append((envelope.rcpt_tos, mail))
        return "250 OK"


@pytest.fixture
def mailbox():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    mailbox = Mailbox()
    mailbox.url = f"mailto://127.0.0.1:{port}?from=jobclock@example.com&to=ops@example.com"
    server = Controller(mailbox, hostname="127.0.0.1", port=port, ready_timeout=30)
    server.start()
    yield mailbox
    server.stop()


def new_sender(world):
    return AlertSender(
        world.store, world.admin.vault, lambda: None, run_url=None, poll=timedelta(seconds=1)
    )


def alerts(world, **filters):
    return world.admin.alerts.page(ADMIN, AlertQuery(**filters)).items[::-1]


def step_until(sender, condition):
    wait_for(lambda: sender.step() and condition())


def end_run(world, status, job="job", error=None):
    world.start(job)
    world.finish(world.claim()[0], status, error)


def test_a_failing_channel_shows_it_and_gets_its_alerts_in_order_once_it_works(world, webhook):
    sender, webhook.status = new_sender(world), 500
    world.admin.channels.put(ADMIN, "ops", {"url": webhook.url, "timezone": "Asia/Tokyo"})
    world.add(alerts={"to": "ops"})
    end_run(world, Status.FAILED)
    end_run(world, Status.SUCCEEDED)
    step_until(sender, lambda: alerts(world)[0].tries)
    [channel] = world.admin.channels.listed(ADMIN)
    assert (channel.pending, channel.last_sent_at) == (2, None)
    assert "500" in channel.error.detail
    assert not world.admin.channels.test(ADMIN, "ops").sent

    webhook.status = 200
    world.advance(seconds=2)
    step_until(sender, lambda: not alerts(world, delivery="pending"))
    assert [(sent["title"], sent["type"]) for sent in webhook.accepted] == [
        ("“job” failed.", "failure"),
        ("“job” has recovered.", "success"),
    ]
    assert "JST" in webhook.accepted[0]["message"]
    assert world.admin.channels.listed(ADMIN)[0].error is None


def test_a_hung_channel_holds_up_no_other_and_two_nodes_send_once(world, new_webhook):
    hung, quick = new_webhook(), new_webhook()
    hung.answering.clear()
    for name, server in {"hung": hung, "quick": quick}.items():
        world.admin.channels.put(ADMIN, name, {"url": f"{server.url}?rto=60", "default": True})
    world.add()
    end_run(world, Status.FAILED)
    one, other = new_sender(world), new_sender(world)
    step_until(one, lambda: alerts(world, delivery="sent"))
    for _ in range(3):
        world.advance(seconds=6)
        one.step()
        other.step()
    hung.answering.set()
    step_until(one, lambda: not alerts(world, delivery="pending"))
    assert (len(hung.accepted), len(quick.accepted)) == (1, 1)


@on_sqlite
def test_many_hung_channels_hold_up_neither_another_nor_the_exit(serve, new_webhook):
    service, hung, quick = serve(), [new_webhook() for _ in range(15)], new_webhook()
    for number, server in enumerate(hung):
        server.answering.clear()
        channel = {"url": f"{server.url}?rto=600", "default": True}
        service.call("PUT", f"/channels/hung-{number}", channel)
    service.call("PUT", "/channels/quick", {"url": quick.url})
    service.execute("false")
    wait_for(lambda: all(server.asked.is_set() for server in hung))
    service.execute("false", alerts={"to": "quick"})
    wait_for(lambda: quick.accepted)

    hung[0].asked.clear()
    with ThreadPoolExecutor() as threads:
        threads.submit(service.api.post, "/channels/hung-0/test")
        wait_for(hung[0].asked.is_set)
        service.process.terminate()
        wait_for(lambda: service.process.poll() == 0)


@pytest.mark.parametrize(("query", "seconds"), [("", (4, 20)), ("?rto=4&cto=9", (9, 4))])
def test_a_webhook_has_time_to_answer_unless_its_url_says_otherwise(query, seconds):
    assert _open(f"json://127.0.0.1/{query}").request_timeout == seconds


@on_sqlite
def test_a_redirect_that_would_drop_the_message_is_a_failure(world, webhook, new_webhook):
    webhook.status, webhook.headers = 302, {"Location": f"http://{new_webhook().address}/sign-in"}
    world.admin.channels.put(ADMIN, "ops", {"url": webhook.url})
    assert "302" in world.admin.channels.test(ADMIN, "ops").error.detail


@on_sqlite
def test_a_channels_url_stays_out_of_the_log(serve, webhook):
    """urllib3 quotes the URL when it complains of a header."""
    service, webhook.headers = serve(), {"Not a header\r\nServer": "odd"}
    service.call("PUT", "/channels/ops", {"url": webhook.url})
    assert service.call("POST", "/channels/ops/test")["sent"]
    service.terminate()
    assert "hunter2" not in service.log_path.read_text()


@on_sqlite
def test_a_jobs_words_mention_nobody_in_a_chat(world, webhook):
    url = f"mmost://{webhook.address}/token"
    world.admin.channels.put(ADMIN, "ops", {"url": url, "default": True})
    world.add("@channel")
    end_run(world, Status.FAILED, "@channel", verbatim("@all, x@everyone, ops@example.com"))
    step_until(new_sender(world), lambda: webhook.accepted)
    assert re.findall(r"@[\w.]+", webhook.accepted[0]["text"]) == ["@example.com"]


@on_sqlite
def test_a_long_reason_is_cut_to_what_the_service_takes(world, webhook, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 160)
    world.admin.channels.put(ADMIN, "ops", {"url": webhook.url, "default": True})
    world.add()
    end_run(world, Status.FAILED, error=verbatim("why " * 1000))
    step_until(new_sender(world), lambda: webhook.accepted)
    [sent] = webhook.accepted
    assert len(f"{sent['title']}\r\n{sent['message']}") <= 160
    assert re.fullmatch(r"why why .*…\n.*2027.*", sent["message"])


@on_sqlite
def test_a_refused_address_does_not_make_the_others_get_a_mail_again(world, mailbox):
    world.admin.channels.put(ADMIN, "mail", {"url": mailbox.url})
    world.add("some", alerts={"mail_to": ["gone@example.com", "ada@example.com"]})
    world.add("none", alerts={"mail_to": ["gone@example.com"]})
    sender = new_sender(world)
    end_run(world, Status.FAILED, "some")
    step_until(sender, lambda: alerts(world)[0].tries)
    assert [recipients for recipients, _ in mailbox] == [["ada@example.com"]]
    assert "No such mailbox" in world.admin.channels.listed(ADMIN)[0].error.detail
    end_run(world, Status.FAILED, "none")
    step_until(sender, lambda: alerts(world)[1].tries)
    assert [alert.delivery for alert in alerts(world)] == ["sent", "pending"]


@on_sqlite
def test_mail_to_reaches_exactly_the_addresses_that_it_names(world, mailbox):
    world.admin.channels.put(ADMIN, "mail", {"url": f"{mailbox.url}&cc=boss@example.com"})
    world.add("odd", alerts={"mail_to": ["o'neil@example.com", "root@10.0.0.1"]})
    end_run(world, Status.FAILED, "odd")
    step_until(new_sender(world), lambda: alerts(world)[0].tries)
    assert [recipients for recipients, _ in mailbox] == [["o'neil@example.com"], ["root@10.0.0.1"]]


@on_sqlite
def test_a_mail_servers_refusal_is_passed_on_without_the_password(world, mailbox):
    url = mailbox.url.replace("://", "://ada:hunter2@")
    world.admin.channels.put(ADMIN, "mail", {"url": url})
    detail = world.admin.channels.test(ADMIN, "mail").error.detail
    assert "does not support TLS, signing in" in detail
    assert "hunter2" not in detail


def test_an_alert_for_a_missing_channel_is_visible_and_given_up_after_a_day(world):
    jobs = [{"name": "job", "script": "true", "alerts": {"to": ["nowhere"]}}]
    world.admin.apply(ADMIN, {"jobs": jobs}, served=["jobs.yaml"])
    end_run(world, Status.FAILED)
    sender = new_sender(world)
    step_until(sender, lambda: alerts(world)[0].error)
    assert (alerts(world)[0].delivery, alerts(world)[0].error.code) == (
        "pending",
        "channel_not_found",
    )
    world.advance(hours=25)
    step_until(sender, lambda: alerts(world, delivery="abandoned"))


def test_a_flood_goes_out_as_one_digest(world, webhook):
    world.admin.channels.put(ADMIN, "ops", {"url": webhook.url, "default": True})
    job = {"script": "true", "cron": "@hourly", "catch_up": "none"}
    world.admin.apply(ADMIN, {"jobs": [{"name": f"job-{n}", **job} for n in range(80)]})
    world.plan(hours=3, minutes=5)
    step_until(new_sender(world), lambda: not alerts(world, delivery="pending"))
    assert [sent["title"] for sent in webhook.accepted] == ["80 alerts have come up."]


@on_sqlite
def test_only_a_healthy_node_pings(world, webhook):
    def ping(url, healthy=True):
        return Pinger(world.store, url, lambda: healthy, every=timedelta(minutes=1)).step()

    assert ping(f"http://{webhook.address}/ill", healthy=False) == 1
    assert ping(f"http://{webhook.address}/well\n") == 60
    assert ping(f"http://{webhook.address}/not\ta-url") == 60
    assert webhook.accepted == ["/well"]


def test_an_alert_survives_kill_9_between_the_result_and_the_send(serve, webhook, new_webhook):
    monitor = new_webhook()
    options = {"public_url": "https://jobs.example.com", "ping_url": f"http://{monitor.address}/up"}
    first = serve(**options)
    webhook.status = 503
    webhook.answering.clear()
    first.call("PUT", "/channels/ops", {"url": f"{webhook.url}?rto=60"})
    first.call("PUT", "/secrets/PASSWORD", {"value": "swordfish"})
    script = "seq 5000; echo no entry for $PASSWORD; exit 3"
    run = first.execute(script, "backup", secrets=["PASSWORD"], alerts={"to": ["ops"]})
    wait_for(webhook.asked.is_set)
    assert first.execute("true")["status"] == "succeeded"
    first.kill()
    webhook.status = 200
    webhook.answering.set()

    second = serve(**options)
    wait_for(lambda: second.call("GET", "/alerts", delivery="sent")["items"])
    [sent] = webhook.accepted
    assert sent["title"] == "“backup” failed."
    assert sent["message"].startswith(run["reason"]["detail"])
    assert f"https://jobs.example.com/runs/{run['id']}\n" in sent["message"]
    assert sent["message"].endswith("4999\n5000\nno entry for ***")
    assert monitor.accepted[0] == "/up"
    shown = [second.api.get(path).text for path in ("/channels", "/alerts", "/audit")]
    stored = [path.read_text("latin-1") for path in second.folder.glob("*.*") if path.is_file()]
    assert not [text for text in shown + stored if "hunter2" in text]


@on_sqlite
def test_a_crontabs_mailto_gets_the_output_as_plain_text(serve, mailbox, tmp_path):
    crontab = tmp_path / "ada.crontab"
    crontab.write_text(
        f"HOME={tmp_path}\nMAILTO=ada@example.com\n"
        "@yearly printf 'Bcc: eve@example.com\\n.\\n<b>grüß</b>\\n'\n"
    )
    service = serve(crontab)
    service.call("PUT", "/channels/mail", {"url": mailbox.url, "language": "de-AT"})
    assert service.call("POST", "/channels/mail/test") == {"sent": True, "error": None}
    [job] = service.call("GET", "/jobs")["items"]
    service.start(job["id"])
    wait_for(lambda: len(mailbox) == 2)
    assert [recipients for recipients, _ in mailbox] == [["ops@example.com"], ["ada@example.com"]]
    mail = mailbox[1][1]
    assert job["name"] in mail["Subject"]
    assert (mail.get_content_type(), mail["Bcc"]) == ("text/plain", None)
    text = mail.get_content().replace("\r\n", "\n")
    assert text.endswith("Bcc: eve@example.com\n.\n<b>grüß</b>\n")
    assert re.match(r"\d\d\.\d\d\.\d{4}", text)


def test_an_alert_that_is_being_sent_at_a_shutdown_is_not_sent_again(serve, webhook):
    service = serve(node="first")
    service.call("PUT", "/channels/ops", {"url": webhook.url, "default": True})
    webhook.answering.clear()
    service.execute("false")
    assert webhook.asked.wait(40)
    service.process.terminate()
    with closing(Database(service.env["JOBCLOCK_DB"])) as database:

        def has_left():
            with database.read() as tx:
                return not any(node.present for node in nodes.current(tx))

        wait_for(has_left)
        webhook.answering.set()
        assert service.process.wait() == 0
        with database.read() as tx:
            assert not outbox.any_pending(tx)
    assert len(webhook.accepted) == 1
