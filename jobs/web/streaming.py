"""Sends a run's output, and with `follow` goes on until the run has ended."""

from collections.abc import AsyncIterator

import anyio
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from jobs.admin.output import OutputReader
from jobs.errors import UnavailableError

_SHORTEST_PAUSE = 0.1
_LONGEST_PAUSE = 1.0
_HEADERS = {
    "X-Content-Type-Options": "nosniff",  # Output that looks like HTML is still text.
    "X-Accel-Buffering": "no",  # Or nginx would hold the stream back.
    "Cache-Control": "no-store",
}


def output_response(reader: OutputReader, *, follow: bool) -> StreamingResponse:
    """For a route that runs on a thread. It reads once, while an error can still be the answer."""
    pieces = _pieces(reader, reader.read(), follow)
    return StreamingResponse(pieces, headers=_HEADERS, media_type="text/plain")


async def _pieces(reader: OutputReader, text: bytes, follow: bool) -> AsyncIterator[bytes]:
    pause = _SHORTEST_PAUSE
    while True:
        if text:
            yield text
        if reader.caught_up and (reader.finished or not follow):
            return
        # A follower holds no thread and no connection while it waits.
        pause = _SHORTEST_PAUSE if text else min(pause * 1.5, _LONGEST_PAUSE)
        await anyio.sleep(pause)
        try:
            text = await run_in_threadpool(reader.read)
        except UnavailableError:
            if not follow:
                raise
            text = b""
