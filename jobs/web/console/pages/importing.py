"""Importing a crontab or a job file. Nothing is pruned."""

from fastapi import APIRouter, Response
from starlette.datastructures import UploadFile

from jobs.errors import InvalidInputError
from jobs.formats.files import read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import STDIN, JobFile, ReadOptions
from jobs.formats.text import decoded
from jobs.model.base import Input
from jobs.model.fields import Name, ZoneName
from jobs.model.job_set import ApplyResult
from jobs.model.validation import validated
from jobs.web.body_sizes import MANY_JOBS, check_text
from jobs.web.console.guards import SignedIn, WithJobFile
from jobs.web.console.request import MISTAKES, Visit

router = APIRouter()


class _Options(Input):
    format: Format | None = None
    user: Name | None = None
    timezone: ZoneName | None = None


@router.get("/import")
def import_page(visit: SignedIn) -> Response:
    return _page(visit, text="", name=STDIN)


@router.post("/import")
def import_jobs(visit: WithJobFile) -> Response:
    text, name = visit.typed("text"), visit.typed("file_name") or STDIN
    upload = visit.form.get("file")
    dry_run = not visit.typed("confirmed")
    try:
        if isinstance(upload, UploadFile) and upload.filename:
            text, name, dry_run = decoded(upload.file.read()), upload.filename, True
        file = _read(visit, text, name)
        result = _apply(visit, file, dry_run=dry_run)
    except MISTAKES as error:
        return _page(visit.refused(error), text=text, name=name)
    if dry_run:
        return _page(visit, text=text, name=name, file=file, result=result)
    return visit.go("/jobs")


def _read(visit: Visit, text: str, name: str) -> JobFile:
    check_text(text, MANY_JOBS)
    chosen = validated(_Options, visit.filled(*_Options.model_fields))
    timezone = chosen.timezone or visit.admin.jobs.timezone
    options = ReadOptions(format=chosen.format, user=chosen.user, timezone=timezone)
    return read_job_text(text, name=name, options=options)


def _apply(visit: Visit, file: JobFile, *, dry_run: bool) -> ApplyResult:
    """The jobs get no source, so that no later apply with pruning takes them for its own."""
    request = file.to_data()
    if timezone := visit.typed("timezone").strip():
        request["jobs"] = [{"timezone": timezone, **job} for job in request["jobs"]]
    try:
        return visit.admin.apply(visit.actor, request | {"dry_run": dry_run})
    except InvalidInputError as error:
        raise InvalidInputError(map(file.locate, error.problems)) from None


def _page(
    visit: Visit,
    *,
    text: str,
    name: str,
    file: JobFile | None = None,
    result: ApplyResult | None = None,
) -> Response:
    return visit.page(
        "import",
        text=text,
        file_name=name,
        formats=list(Format),
        result=result,
        warnings=file.warnings if file else [],
        entries={job.name: job for job in file.job_set.jobs} if file else {},
    )
