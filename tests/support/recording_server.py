"""An HTTP server on loopback that notes each request, and answers as the test tells it to."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append(Request(self.command, self.path, body))
        self.send_response(self.server.status)
        self.send_header("Content-Type", self.server.content_type)
        self.end_headers()
        answer = self.server.body
        with suppress(ConnectionError):
            self.wfile.writelines([answer] if isinstance(answer, bytes) else answer)

    do_GET = do_POST = do_PUT = do_DELETE = answer  # noqa: N815


@contextmanager
def recording_server(tls=None):
    """Set its `status`, `content_type` and `body`, which is bytes or an iterator of them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.address}"
        server.requests, server.status, server.body = [], 200, b""
        server.content_type = "text/plain"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
