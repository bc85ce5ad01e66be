"""Every kind of request accepts a private authority, which Python 3.13 alone would refuse."""

import shutil
import ssl
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller

from jobs.client.address import Address
from jobs.client.connection import ApiConnection
from jobs.errors import JobclockError
from jobs.scripts.worker.http_request import send
from jobs.service.duties.ping import Pinger
from tests.support.marks import on_sqlite
from tests.support.processes import free_port
from tests.support.recording_server import recording_server
from tests.support.world import ADMIN

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="OpenSSL is not installed")

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authority")
    (folder / "names").write_text("subjectAltName=IP:127.0.0.1")
    for command in (
        f"req -x509 {NEW_KEY} -subj /CN=authority -keyout ca.key -out ca.pem",
        f"req {NEW_KEY} -subj /CN=server -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -extfile names -out server.pem",
    ):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def server_context(folder):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context


@pytest.fixture
def server(server_context):
    with recording_server(server_context) as server:
        yield server


@pytest.fixture
def trusted(folder, monkeypatch):
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(folder / "ca.pem"))


def as_job(url):
    send("GET", url, [], "", {})


def as_client(url):
    connection = ApiConnection(Address(url, "token", local=True), timeout=30)
    with closing(connection), connection.open("GET", "/jobs"):
        pass


@pytest.mark.parametrize("ask", [as_job, as_client])
def test_a_certificate_needs_a_trusted_authority_and_the_right_name(server, request, ask):
    with pytest.raises(JobclockError, match="CERTIFICATE_VERIFY_FAILED"):
        ask(server.url)
    request.getfixturevalue("trusted")
    ask(server.url)
    with pytest.raises(JobclockError, match="Hostname mismatch"):
        ask(server.url.replace("127.0.0.1", "localhost"))


def test_the_client_trusts_the_systems_store(server, folder, monkeypatch):
    monkeypatch.delenv("SSL_CERT_DIR")
    monkeypatch.setattr(
        ssl.SSLContext,
        "set_default_verify_paths",
        lambda context: context.load_verify_locations(folder / "ca.pem"),
    )
    as_client(server.url)


@pytest.mark.parametrize("ask", [as_job, as_client])
def test_plain_http_reads_no_certificates(ask, monkeypatch):
    for method in ("set_default_verify_paths", "load_verify_locations"):
        monkeypatch.setattr(ssl.SSLContext, method, None)
    with recording_server() as server:
        ask(server.url)


@on_sqlite
def test_a_ping_and_a_webhook_arrive(world, server, trusted):
    Pinger(world.store, f"{server.url}/ping", lambda: True, every=timedelta(minutes=1)).step()
    world.admin.channels.put(ADMIN, "ops", {"url": f"jsons://{server.address}/alert"})
    assert world.admin.channels.test(ADMIN, "ops").error is None
    assert [request.path for request in server.requests] == ["/ping", "/alert"]


@on_sqlite
def test_a_mail_arrives(world, server_context, trusted):
    port = free_port()
    server = Controller(object(), "127.0.0.1", port, tls_context=server_context, ready_timeout=30)
    server.start()
    try:
        url = f"mailtos://127.0.0.1:{port}?from=jobclock@example.com&to=ops@example.com"
        world.admin.channels.put(ADMIN, "mail", {"url": url})
        assert world.admin.channels.test(ADMIN, "mail").error is None
    finally:
        server.stop()
