"""Each way in which a send can fail on loopback gets its own message."""

import smtplib
import socket
import ssl
import threading

import pytest

from jobs.errors import InvalidInputError
from jobs.service.delivery_errors import explain
from tests.support.marks import on_sqlite
from tests.support.recording_server import recording_server
from tests.support.world import ADMIN

MAIL = "from=a@example.com&to=b@example.com"


def cause(world, url):
    world.admin.channels.put(ADMIN, "ops", {"url": url})
    error = world.admin.channels.test(ADMIN, "ops").error
    assert "hunter2" not in error.detail
    return error.detail.removeprefix("The alert could not be sent. ")


@on_sqlite
@pytest.mark.parametrize(
    "url", ["json://{}/hunter2?rto=0.1", "mailto://ada:hunter2@{}?cto=0.1&rto=0.1&" + MAIL]
)
def test_a_refusal_a_timeout_and_an_unknown_host_are_told_apart(world, url, monkeypatch):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        url = url.format(f"127.0.0.1:{server.getsockname()[1]}")
        assert cause(world, url).startswith("The server refused the connection.")
        server.listen()
        assert cause(world, url) == "The server did not answer in time."

    def know_no_host(*arguments, **options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", know_no_host)
    assert cause(world, url) == "The server's name could not be found."


@on_sqlite
@pytest.mark.parametrize("url", ["jsons://{}/hunter2", "mailtos://{}?mode=ssl&" + MAIL])
def test_a_server_without_tls_is_named_as_such(world, url):
    def answer_in_plain_text():
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"220 This is no TLS.\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer_in_plain_text, daemon=True).start()
        url = url.format(f"127.0.0.1:{server.getsockname()[1]}")
        assert cause(world, url).startswith("The TLS handshake failed.")


@on_sqlite
def test_an_http_status_is_given(world):
    with recording_server() as server:
        server.status = 403
        found = cause(world, f"json://{server.address}/hunter2")
    assert found == "The server answered with the HTTP status 403."


@on_sqlite
@pytest.mark.parametrize(("wrong", "right"), [("http", "json"), ("https", "jsons")])
def test_a_web_address_is_told_the_scheme_that_keeps_its_protocol(world, wrong, right):
    with pytest.raises(InvalidInputError, match=f"write {right}:// in place of {wrong}://"):
        world.admin.channels.put(ADMIN, "ops", {"url": f"{wrong}://127.0.0.1:9/hook"})


def test_what_a_server_or_apprise_quotes_of_the_url_is_masked():
    url = "mailto://ada:hunter%32@127.0.0.1"
    refusal = smtplib.SMTPAuthenticationError(535, b"hunter2 is wrong")
    assert str(explain(url, [refusal], [])) == "The mail server answered: 535 *** is wrong"
    assert str(explain(url, [], ["Bad token hunter%32."])) == "Bad token ***."


def test_a_bad_certificate_is_told_from_other_faults_of_tls():
    assert explain("", [ssl.SSLCertVerificationError()], []).code == "delivery_bad_certificate"
