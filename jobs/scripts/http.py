"""`script_type: http` makes one request, and succeeds if the response is as the job expects."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from jobs.errors import BadValueError
from jobs.messages import message
from jobs.scripts.program import Call, Program, calling
from jobs.scripts.script_type import BuiltInType

if TYPE_CHECKING:
    from jobs.model.definition import JobDefinition

_REQUEST_LINE = re.compile(r"(?:([A-Za-z]+)[ \t]+)?((?i:https?)://[^\s/?#]\S*)(?:\s+HTTP/[0-9.]+)?")
_HEADER_LINE = re.compile(r"([A-Za-z0-9!#$%&'*+.^_`|~-]+):(.*)")


class HttpRequest(NamedTuple):
    method: str
    url: str
    headers: list[tuple[str, str]]
    body: str


def program(job: JobDefinition) -> Program:
    request = parse_http_request(job.script)
    expected = job.expect_response.model_dump(mode="json") if job.expect_response else {}
    return calling(Call("jobs.scripts.worker.http_request:send", [*request, expected], ours=True))


def parse_http_request(script: str) -> HttpRequest:
    """Parse a script of `METHOD URL`, any header lines, and then a blank line before any body."""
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


TYPE = BuiltInType(program, own_fields=("expect_response",), check_script=parse_http_request)
