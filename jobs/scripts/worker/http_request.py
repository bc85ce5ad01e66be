"""Makes the request of an `http` job, prints the response, and checks it."""

import os
import re
import sys
from typing import Any

import httpx

import jobs
from jobclock.tls import tls_context
from jobs.errors import JobclockError
from jobs.messages import message
from jobs.scripts.worker.http_response import LARGEST_BODY_MIB, Expected, body_misses, status_miss

_CONNECT_SECONDS = 30


def send(
    method: str,
    url: str,
    headers: list[tuple[str, str]],
    body: str,
    expect_response: dict[str, Any],
) -> None:
    expected = Expected(**expect_response)
    sent = httpx.Headers(
        [(name.encode(), _expand(name, value).encode()) for name, value in headers]
    )
    sent.setdefault("User-Agent", f"jobclock/{jobs.__version__}")
    try:
        with httpx.stream(
            method,
            url,
            headers=sent,
            content=body.encode() or None,
            # The job's `timeout` limits the rest. httpx would give up after 5 seconds.
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            verify=tls_context(),
        ) as response:
            print(response.http_version, response.status_code, response.reason_phrase, flush=True)
            miss = status_miss(expected, response.status_code)
            received = _print_body(response, keep=expected.needs_body or miss is not None)
    # A bad host name, proxy or Content-Length raises something other than httpx.HTTPError.
    except Exception as error:
        cause = str(error) or type(error).__name__
        raise JobclockError(
            message("http_failed", "The request failed: {cause}", cause=cause)
        ) from None
    if miss is None and expected.needs_body:
        miss = next(body_misses(expected, received, response.encoding or "utf-8"), None)
    if miss:
        raise JobclockError(miss)


def _print_body(response: httpx.Response, *, keep: bool) -> bytes:
    """With `keep`, also return the body, and stop reading once it is too large to check."""
    kept = bytearray()
    for data in response.iter_bytes():
        sys.stdout.buffer.write(data)
        if keep:
            kept += data
            if len(kept) > LARGEST_BODY_MIB * 2**20:
                break
    return bytes(kept)


def _expand(header: str, value: str) -> str:
    def lookup(match: re.Match[str]) -> str:
        text = os.environ.get(match[1])
        if text is None or re.search(r"[\r\n]", text.strip()):
            raise JobclockError(
                message(
                    "bad_header_variable",
                    "The header {header} uses the variable {name}. The job must have it among its "
                    "variables or secrets, as one line of text.",
                    header=header,
                    name=match[1],
                )
            )
        return text.strip()

    return re.sub(r"\$\{(\w+)\}", lookup, value)
