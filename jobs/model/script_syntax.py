"""The grammar of the script types whose `script` is not a program."""

import re
from typing import NamedTuple

from jobs.errors import BadValueError
from jobs.messages import excerpt, message

_DOTTED_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REQUEST_LINE = re.compile(r"(?:([A-Za-z]+)[ \t]+)?((?i:https?)://[^\s/?#]\S*)(?:\s+HTTP/[0-9.]+)?")
_HEADER_LINE = re.compile(r"([A-Za-z0-9!#$%&'*+.^_`|~-]+):(.*)")


class HttpRequest(NamedTuple):
    method: str
    url: str
    headers: list[tuple[str, str]]
    body: str


def parse_function(script: str) -> str:
    """`package.module:function`, without the space around it."""
    if not re.fullmatch(f"{_DOTTED_NAME}:{_DOTTED_NAME}", script.strip()):
        raise BadValueError(
            message(
                "bad_function",
                "“{value}” does not name a function. Write it like package.module:function.",
                value=excerpt(script.strip()),
            )
        )
    return script.strip()


def parse_http_request(script: str) -> HttpRequest:
    """`METHOD URL`, header lines, a blank line, a body."""
    head, *body = re.split(r"\n[ \t\r]*\n", script.lstrip(), maxsplit=1)
    first, *lines = [line.strip() for line in head.strip().split("\n")]
    request = _REQUEST_LINE.fullmatch(first)
    if request is None:
        raise BadValueError(
            message(
                "bad_request_line",
                "The first line must be a method and a URL, like POST https://example.com/hook.",
            )
        )
    headers = []
    for number, line in enumerate(lines, start=2):
        header = _HEADER_LINE.fullmatch(line)
        if header is None:
            raise BadValueError(
                message(
                    "bad_header_line",
                    "Line {line} of the request is not a header (Name: value). "
                    "Put a blank line before the body.",
                    line=number,
                )
            )
        headers.append((header[1], header[2].strip()))
    return HttpRequest((request[1] or "GET").upper(), request[2], headers, "".join(body))
