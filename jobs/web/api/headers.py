"""The headers by which an answer points at what it is about."""

import json
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Response

from jobs.model.base import Notice
from jobs.model.job import Job
from jobs.model.run import Run
from jobs.web.conditions import etag_of
from jobs.web.dependencies import TheAdmin
from jobs.web.paths import API_PREFIX, public_prefix

_WARNINGS = "Jobclock-Warnings"


def warnings_header(sent_if: str) -> dict[int | str, dict[str, Any]]:
    """Describe the warnings of a 204 for the OpenAPI document."""
    description = f"A JSON list of `{{code, detail}}`. It is sent if {sent_if}."
    return {
        204: {"headers": {_WARNINGS: {"description": description, "schema": {"type": "string"}}}}
    }


class AnswerHeaders:
    def __init__(self, response: Response, prefix: str) -> None:
        self._headers, self._prefix = response.headers, prefix

    def set_location(self, path: str) -> None:
        """Set `Location` to a path of the API. The caller escapes the names in it."""
        self._headers["Location"] = self._prefix + path

    def set_warnings(self, warnings: list[Notice]) -> None:
        """Released clients accept only 204 for a deletion, and that has no body."""
        if warnings:  # `json.dumps` writes ASCII on one line.
            self._headers[_WARNINGS] = json.dumps([each.model_dump() for each in warnings])

    def with_location(self, run: Run) -> Run:
        self.set_location(f"/runs/{run.id}")
        return run

    def with_etag(self, job: Job) -> Job:
        """`Content-Location` says whose tag it is, since the request may be for `/pause`."""
        self._headers["ETag"] = etag_of(job)
        self._headers["Content-Location"] = f"{self._prefix}/jobs/{quote(job.id, safe='')}"
        return job


async def _headers(response: Response, admin: TheAdmin) -> AnswerHeaders:
    return AnswerHeaders(response, public_prefix(admin.settings) + API_PREFIX)


Headers = Annotated[AnswerHeaders, Depends(_headers)]
