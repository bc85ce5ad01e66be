"""Runs uvicorn on a thread, so that the service keeps the signals and answers while it drains."""

import asyncio
import logging
import socket
import threading
from concurrent.futures import Future
from typing import cast

import uvicorn
from starlette.types import ASGIApp

from jobs.errors import SetupError
from jobs.messages import message
from jobs.web.connections import LimitedProtocol, keep_closing_overdue
from jobs.web.middleware import DiscardUnreadBody

_SHUTDOWN_SECONDS = 2
_BACKLOG = 2048
# asyncio accepts as many connections at once as its backlog, before any of them can be refused.
_ACCEPTED_AT_ONCE = 8
# This is longer than proxies keep an idle connection. Otherwise a proxy could send a request just
# as we close the connection.
_KEEP_ALIVE_SECONDS = 130
_NEEDLESS_LINES = ("Cancel %s running task", "Unsupported upgrade", "No supported WebSocket")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.told_to_stop: Future[None] = Future()

    async def main_loop(self) -> None:
        """uvicorn's own loop wakes ten times a second, a third of an idle service's work."""
        told_to_stop = asyncio.wrap_future(self.told_to_stop)
        while not told_to_stop.done():
            await self.on_tick(0)  # It renews the Date header.
            await asyncio.wait([told_to_stop], timeout=1)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for listener in sockets or ():
            listener.listen(_BACKLOG)  # asyncio has just shortened the kernel's queue.
        keep_closing_overdue(cast(set[LimitedProtocol], self.server_state.connections))


class WebServer:
    def __init__(self, host: str, port: int) -> None:
        """Bind the port at once, so that a port in use is reported before anything else starts."""
        try:
            self._socket = _listen(host, port)
        except (OSError, TypeError) as error:
            # A host name that IDNA cannot encode raises TypeError.
            raise SetupError(
                message(
                    "cannot_listen",
                    "Cannot listen on {host}, port {port}: {cause}. Choose another with "
                    "--host or --port.",
                    host=host,
                    port=port,
                    cause=getattr(error, "strerror", None) or str(error),
                )
            ) from error
        local = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = (
            f"http://{f'[{local}]' if ':' in local else local}:{self._socket.getsockname()[1]}"
        )
        self._running: tuple[_Server, threading.Thread] | None = None

    def start(self, site: ASGIApp) -> None:
        config = uvicorn.Config(
            DiscardUnreadBody(site),
            log_config=None,
            access_log=False,
            server_header=False,
            # Not what happens to be installed, or to be set in WEB_CONCURRENCY.
            loop="asyncio",
            http=LimitedProtocol,
            workers=1,
            lifespan="off",
            ws="none",
            backlog=_ACCEPTED_AT_ONCE,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        # The configuration is loaded before the thread starts, since an error on the thread would
        # leave the port open with nothing to answer on it.
        config.load()
        logging.getLogger("uvicorn.error").addFilter(_is_worth_logging)
        server = _Server(config)
        thread = threading.Thread(target=server.run, args=[[self._socket]], name="web", daemon=True)
        thread.start()
        self._running = server, thread

    def close(self) -> None:
        if self._running:
            (server, thread), self._running = self._running, None
            server.told_to_stop.set_result(None)
            thread.join(2 * _SHUTDOWN_SECONDS)
        self._socket.close()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # With the protocol named, asyncio turns off Nagle's delay on each connection.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Connections inherit this option. Nothing else ends a silent connection whose client has
        # vanished.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        listener.bind((host, port))
        listener.listen(_BACKLOG)
    except BaseException:
        listener.close()
        raise
    return listener


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Drop the lines about normal events: an offer of HTTP/2, or a stream cut by a shutdown."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not cancelled and not str(record.msg).startswith(_NEEDLESS_LINES)
