"""Makes the request of an `http` job, and prints the response."""

import os
import re
import ssl
import sys

import httpx

import jobs
from jobs.errors import JobclockError
from jobs.messages import message

_CONNECT_SECONDS = 30


def send(method: str, url: str, headers: list[tuple[str, str]], body: str) -> None:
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
            verify=ssl.create_default_context(),
        ) as response:
            print(response.http_version, response.status_code, response.reason_phrase, flush=True)
            for data in response.iter_bytes():
                sys.stdout.buffer.write(data)
    # A bad host name, proxy or Content-Length raises something other than httpx.HTTPError.
    except Exception as error:
        cause = str(error) or type(error).__name__
        raise JobclockError(
            message("http_failed", "The request failed: {cause}", cause=cause)
        ) from None
    if not response.is_success:
        raise JobclockError(
            message(
                "http_status",
                "The server answered with status {status}.",
                status=response.status_code,
            )
        )


def _expand(header: str, value: str) -> str:
    def lookup(match: re.Match[str]) -> str:
        text = os.environ.get(match[1])
        if text is None or re.search(r"[\r\n]", text.strip()):
            raise JobclockError(
                message(
                    "bad_header_variable",
                    "The header {header} uses the variable {name}, which the job must set to "
                    "one line of text.",
                    header=header,
                    name=match[1],
                )
            )
        return text.strip()

    return re.sub(r"\$\{(\w+)\}", lookup, value)
