import socket
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jobs import Client, errors
from jobs.home import ADMIN_TOKEN, SERVICE_URL, Home
from jobs.model import limits
from jobs.model.definition import JobDefinition
from jobs.model.policies import Retry
from tests.support.served import TOKEN

with_a_service = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBCLOCK_HOME", str(tmp_path))
    return Home(tmp_path)


@pytest.fixture
def client(service):
    with Client(service.url, TOKEN) as client:
        yield client


@pytest.fixture
def stranger():
    """A web server that is not ours. It notes the tokens that it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.tokens.append(self.headers["Authorization"])
            self.send_error(server.status)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.tokens, server.status = [], 404
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def code_of(kind, action):
    with pytest.raises(kind) as raised:
        action()
    return raised.value.code


def test_the_package_loads_the_client_only_on_demand():
    code = "import sys, jobs; sys.exit('pydantic' in sys.modules or hasattr(jobs, 'Server'))"
    subprocess.run([sys.executable, "-c", code], check=True)


@with_a_service
def test_takes_and_gives_python_values(client):
    at = datetime(2999, 1, 1, tzinfo=UTC)
    job = client.create_job(
        "typed", "echo é$N", at=at, timeout=timedelta(minutes=90), retry=Retry(attempts=2)
    )
    assert (job.next_run_at, job.timeout, job.retry.attempts) == (at, timedelta(minutes=90), 2)
    client.update_job("typed", params={"N": 1})
    run = client.wait(client.start("typed", {"N": "2"}).id)
    assert (run.status, client.output(run.id)) == ("succeeded", "é2\n")
    assert list(client.runs("typed", status=["succeeded", "lost"], since=run.due_at)) == [run]
    assert client.version("typed", 2).changes == client.diff("typed", 1, 2).changes != []
    assert client.preview("@yearly", after=at - timedelta(days=1), count=1).times == [at]
    assert client.apply([client.job("typed")]).unchanged == 1


@with_a_service
def test_waiting_can_give_up(client):
    run = client.start(client.create_job("stuck", "true", target="nowhere").id)
    with pytest.raises(TimeoutError):
        client.wait(run.id, timeout=0)
    assert client.stop(run.id).status == "stopped"


@with_a_service
def test_lists_go_on_over_pages(client, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_ITEMS", 2)
    client.apply([JobDefinition(name=name, script="true") for name in "abcde"], source="letters")
    for limit, names in [(None, "abcde"), (4, "abcd"), (3, "abc"), (9, "abcde"), (0, "")]:
        assert "".join(job.name for job in client.jobs(source="letters", limit=limit)) == names


@with_a_service
def test_errors_keep_their_class_code_and_fields(client, service):
    client.create_job("taken", "true")
    assert code_of(errors.NotFoundError, lambda: client.job("absent")) == "job_not_found"
    stale = code_of(errors.ConflictError, lambda: client.update_job("taken", version=9, tags="a"))
    assert stale == "stale_version"
    with Client(service.url, client.create_token("ada", "viewer").token) as viewer:
        assert code_of(errors.ForbiddenError, lambda: viewer.start("taken")) == "forbidden"
        client.revoke_token("ada")
        assert code_of(errors.UnauthorizedError, lambda: viewer.run(1)) == "token_invalid"
    with pytest.raises(errors.InvalidInputError) as raised:
        client.create_job("bad", "true", retry={"attempts": 0})
    assert [(each.field, each.message.code) for each in raised.value.problems] == [
        ("retry.attempts", "too_small")
    ]
    assert str(raised.value) == "retry.attempts: This must be 1 or more."


@with_a_service
def test_the_admin_token_goes_only_to_the_local_service(service, home, stranger, monkeypatch):
    assert code_of(errors.UnavailableError, Client) == "no_service"
    home.write(SERVICE_URL, service.url)
    home.write(ADMIN_TOKEN, TOKEN)
    monkeypatch.setenv("http_proxy", stranger.url)
    monkeypatch.setenv("no_proxy", "")
    for url in (None, f"{service.url}/"):
        with Client(url) as client:
            assert len(list(client.nodes())) == 1
    assert code_of(errors.UnauthorizedError, lambda: Client(stranger.url)) == "no_token"
    monkeypatch.setenv("JOBCLOCK_ADMIN_TOKEN", TOKEN)
    monkeypatch.setenv("JOBCLOCK_URL", stranger.url)
    assert code_of(errors.UnauthorizedError, Client) == "no_token"
    assert stranger.tokens == []


def test_says_what_is_wrong_with_an_address(stranger):
    def code_at(url, kind, token="token"):
        return code_of(kind, lambda: Client(url, token).job("any"))

    assert code_at(stranger.url, errors.JobclockError) == "not_our_answer"
    stranger.status = 502
    assert code_at(stranger.url, errors.UnavailableError) == "not_our_answer"
    assert code_at(stranger.url, errors.UnauthorizedError, "“pasted”") == "token_invalid"
    assert code_at(stranger.url.removeprefix("http://"), errors.SetupError) == "bad_service_url"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = Client(f"http://127.0.0.1:{silent.getsockname()[1]}", "token", timeout=0.05)
        assert code_of(errors.UnavailableError, lambda: client.job("any")) == "service_unreachable"


@with_a_service
def test_each_change_can_name_the_version_that_it_saw(client):
    client.create_job("versioned", "true", overlap="allow")
    stale = {"expected_version": "stale"}
    for change in (
        lambda: client.set_channel("ops", "json://127.0.0.1:9/", **stale),
        lambda: client.set_calendar("days", **stale),
        lambda: client.set_secret("A", "x", **stale),
        lambda: client.set_pool("few", 1, **stale),
        lambda: client.update_user("ada", role="viewer", **stale),
        lambda: client.apply([], **stale),
        lambda: client.roll_back("versioned", 1, expected_version=2),
    ):
        with pytest.raises(errors.ConflictError) as refusal:
            change()
        assert refusal.value.code == "stale_version"
    run = client.start("versioned")
    assert len({client.rerun(run.id, idempotency_key="once").id for _ in "12"}) == 1
