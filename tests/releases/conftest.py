import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.releases.installing import RELEASES


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.version)
def release(request):
    release = request.param
    if not release.is_in_history():
        pytest.skip(f"Release {release.version} needs git, and {release.commit} in the history")
    release.install()
    return release


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        if status == 200:
            self.server.bodies.append(body.decode())
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def webhook():
    """A channel's far end. It answers with `status`, and keeps what it accepts in `bodies`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as server:
        server.url, server.bodies = f"json://127.0.0.1:{server.server_port}/", []
        server.status = 200
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()
