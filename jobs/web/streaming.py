"""Sends a run's output, and with `follow` goes on until the run has ended."""

from collections.abc import AsyncIterator

import anyio
from fastapi.concurrency import iterate_in_threadpool, run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from jobs.admin.output import OutputReader
from jobs.errors import UnavailableError
from jobs.web.methods import was_head

_SHORTEST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0
_HEADERS = {
    "X-Content-Type-Options": "nosniff",  # Output that looks like HTML is still text.
    "X-Accel-Buffering": "no",  # Without this, nginx would buffer the stream.
    "Cache-Control": "no-store",
}


class _OutputResponse(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if was_head(scope):  # Following would keep the connection busy until the run ends.
            self.body_iterator = iterate_in_threadpool(iter(()))
        await super().__call__(scope, receive, send)


def output_response(reader: OutputReader, *, follow: bool) -> StreamingResponse:
    """Return a response that streams the output. Call this from a route that runs on a thread.

    The first read happens here, while an error can still become the response's status.
    """
    pieces = _pieces(reader, reader.read(), follow)
    return _OutputResponse(pieces, headers=_HEADERS, media_type="text/plain")


async def _pieces(reader: OutputReader, text: bytes, follow: bool) -> AsyncIterator[bytes]:
    pause = _SHORTEST_PAUSE
    while True:
        if text:
            yield text
        if reader.caught_up and (reader.finished or not follow):
            return
        # The request occupies no thread and no database connection while it waits.
        pause = _SHORTEST_PAUSE if text else min(pause * 1.5, _LONGEST_PAUSE)
        await anyio.sleep(pause)
        try:
            text = await run_in_threadpool(reader.read)
        except UnavailableError:
            if not follow:
                raise
            text = b""
