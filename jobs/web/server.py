"""uvicorn on a thread, so that the service keeps the signals and answers while it drains."""

import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from jobs.errors import SetupError
from jobs.messages import message

_GOODBYE_SECONDS = 2
_BACKLOG = 2048


class WebServer:
    def __init__(self, host: str, port: int) -> None:
        """Takes the port at once, so that one in use is found before anything else is done."""
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        # With the protocol named, asyncio turns off Nagle's delay on each connection.
        self._socket = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._socket.bind((host, port))
            self._socket.listen(_BACKLOG)
        except OSError as error:
            self._socket.close()
            raise SetupError(
                message(
                    "cannot_listen",
                    "Cannot listen on {host}, port {port}: {cause}. Choose another with "
                    "--host or --port.",
                    host=host,
                    port=port,
                    cause=error.strerror or str(error),
                )
            ) from error
        local = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = (
            f"http://{f'[{local}]' if ':' in local else local}:{self._socket.getsockname()[1]}"
        )
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None

    def start(self, site: ASGIApp) -> None:
        config = uvicorn.Config(
            site,
            log_config=None,
            access_log=False,
            server_header=False,
            loop="asyncio",  # Not whichever loop happens to be installed.
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_GOODBYE_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[self._socket]], name="web", daemon=True)
        thread.start()
        self._running = server, thread

    def close(self) -> None:
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join(2 * _GOODBYE_SECONDS)
        self._socket.close()
