"""`run --wait` and `logs -f` through restarts and dropped connections."""

import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from urllib.parse import urlsplit

import pytest

from jobs import Client
from jobs.errors import UnavailableError
from tests.support.marks import on_sqlite
from tests.support.served import TOKEN

pytestmark = on_sqlite


@contextmanager
def started(service, *arguments):
    env = service.env | {"JOBCLOCK_URL": service.url, "JOBCLOCK_TOKEN": TOKEN}
    command = [sys.executable, "-m", "jobs", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_waiting_rides_out_a_restart(serve):
    service = serve()
    script = 'echo "try $JOB_ATTEMPT"; [ $JOB_ATTEMPT = 2 ] || sleep 60; exit 7'
    service.add(script, retry={"attempts": 2, "delay": 0})
    with started(service, "run", "job", "--wait") as run:
        assert run.stdout.readline() == "try 1\n"
        with started(service, "logs", "job", "-f") as logs:
            assert logs.stdout.readline() == "try 1\n"
            service.kill()
            assert "does not answer" in logs.stderr.readline()
            serve(port=urlsplit(service.url).port)
            assert logs.stdout.read() == run.stdout.read() == "--- attempt 2 ---\ntry 2\n"
            assert (logs.wait(), run.wait()) == (0, 7)


def test_dropped_connections_repeat_and_lose_nothing(serve):
    service = serve()
    service.add("for n in $(seq 20); do printf '%s\\377' $n; sleep 0.05; done")
    outages, answers = [], count()

    class LosesEveryOtherAnswer(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = service.api.post(service.url + self.path, content=body).content
            self.send_response(200)
            self.send_header("Content-Length", len(answer))
            self.end_headers()
            self.wfile.write(answer[:-1] if next(answers) % 2 else answer)

    with HTTPServer(("127.0.0.1", 0), LosesEveryOtherAnswer) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        client = Client(f"http://127.0.0.1:{proxy.server_port}", TOKEN, on_outage=outages.append)
        output = b"".join(client.stream_output(client.start("job").id))
        proxy.shutdown()
    assert output == b"".join(b"%d\377" % number for number in range(1, 21))
    assert outages


def test_patience_ends_and_an_absent_service_gets_none(serve):
    service = serve()
    service.add("sleep 60")
    client = Client(service.url, TOKEN, patience=0.2)
    run = client.start("job")
    service.kill()
    with pytest.raises(UnavailableError):
        client.wait(run.id)
    with pytest.raises(UnavailableError):
        next(Client(service.url, TOKEN, on_outage=pytest.fail).stream_output(run.id))
