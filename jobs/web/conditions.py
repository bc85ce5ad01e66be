"""The conditional requests of RFC 9110: a job's `ETag`, and `If-Match` and `If-None-Match`.

A job's tag is "ID.VERSION.DIGEST". A read compares all of it, since the digest follows the whole
answer. A change compares only the id and the version, or each run would make the tag stale.
"""

import re
from hashlib import sha256
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request

from jobs.admin.lookup import ConditionalName, PreconditionFailedError
from jobs.messages import message
from jobs.model.job import Job
from jobs.rules.stored_job import StoredJob
from jobs.web.dependencies import Caller, PathName

_ANY = "*"
_TAG = re.compile(r'(?:W/)?"[^"]*"|[^,\s]+')
_NO_ETAG = message(
    "no_etag", "Only a job has an ETag, so this request's If-Match or If-None-Match cannot be met."
)


def etag_of(job: Job) -> str:
    digest = sha256(job.model_dump_json().encode()).hexdigest()[:16]
    return f'{_start_of_tag(job)}{digest}"'


def is_cached(request: Request, etag: str) -> bool:
    """Say whether the caller of a GET has this very answer already."""
    return any(tag.removeprefix("W/") in (_ANY, etag) for tag in _tags(request, "if-none-match"))


async def _job_name(request: Request, job: PathName) -> str:
    wanted = _tags(request, "if-match")
    unwanted = [] if request.method == "GET" else _tags(request, "if-none-match")
    if not (wanted or unwanted):
        return job

    def is_met_by(stored: StoredJob) -> bool:
        def fits(tag: str) -> bool:
            return tag == _ANY or tag.startswith(_start_of_tag(stored))

        if wanted and not any(map(fits, wanted)):
            return False
        return not any(fits(tag.removeprefix("W/")) for tag in unwanted)

    return ConditionalName(job, is_met_by)


JobName = Annotated[str, Depends(_job_name)]
"""The job in the path. The transaction that finds it also checks the request's conditions."""


async def refuse_other_conditions(request: Request, _: Caller) -> None:
    """Refuse a condition that a route cannot check, since the caller relies on it."""
    if "job" in request.path_params:
        return
    wants_tag = set(_tags(request, "if-match")) - {_ANY}
    must_be_new = request.method in ("PUT", "DELETE") and _ANY in _tags(request, "if-none-match")
    if wants_tag or must_be_new:
        raise PreconditionFailedError(_NO_ETAG)


def _start_of_tag(job: Job | StoredJob) -> str:
    # An imported job keeps its id, which may hold characters that a tag cannot.
    return f'"{quote(job.id)}.{job.version}.'


def _tags(request: Request, header: str) -> list[str]:
    return _TAG.findall(",".join(request.headers.getlist(header)))
