"""The page that imports a crontab or a job file. An import never removes a job."""

from fastapi import APIRouter, Response
from starlette.datastructures import UploadFile

from jobs.errors import InvalidInputError
from jobs.formats.files import read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import STDIN, JobFile, ReadOptions
from jobs.formats.text import decoded
from jobs.model.base import Input
from jobs.model.fields import Name, ZoneName
from jobs.model.job_set import ApplyResult, JobEntry
from jobs.model.validation import validated
from jobs.web.body_sizes import MANY_JOBS, check_text
from jobs.web.console.guards import SignedIn, WithJobFile
from jobs.web.console.request import FORM_ERRORS, ConsoleRequest

router = APIRouter()


class _Options(Input):
    format: Format | None = None
    user: Name | None = None
    timezone: ZoneName | None = None


@router.get("/import")
def import_page(request: SignedIn) -> Response:
    return _page(request, text="", name=STDIN)


@router.post("/import")
def import_jobs(request: WithJobFile) -> Response:
    text, name = request.form_text("text"), request.form_text("file_name") or STDIN
    upload = request.form.get("file")
    dry_run = not request.form_text("confirmed")
    try:
        if isinstance(upload, UploadFile) and upload.filename:
            text, name, dry_run = decoded(upload.file.read()), upload.filename, True
        file = _read(request, text, name)
        result = _apply(request, file, dry_run=dry_run)
    except FORM_ERRORS as error:
        return _page(request.with_error(error), text=text, name=name)
    if dry_run:
        return _page(request, text=text, name=name, file=file, result=result)
    return request.redirect("/jobs")


def _read(request: ConsoleRequest, text: str, name: str) -> JobFile:
    check_text(text, MANY_JOBS)
    chosen = validated(_Options, request.form_values(*_Options.model_fields))
    timezone = chosen.timezone or request.admin.jobs.timezone
    options = ReadOptions(format=chosen.format, user=chosen.user, timezone=timezone)
    return read_job_text(text, name=name, options=options)


def _apply(request: ConsoleRequest, file: JobFile, *, dry_run: bool) -> ApplyResult:
    """Apply the file's jobs without a source, so that no later `apply --prune` removes them."""
    data = file.to_request()
    if timezone := request.form_text("timezone").strip():
        data["jobs"] = [{"timezone": timezone, **job} for job in data["jobs"]]
    try:
        return request.admin.apply(request.actor, data | {"dry_run": dry_run})
    except InvalidInputError as error:
        raise InvalidInputError(map(file.locate, error.problems)) from None


def _entries(file: JobFile, result: ApplyResult) -> dict[str, JobEntry]:
    """Return the file's jobs by name. A new line whose name was taken got a number after it."""
    entries = {job.name: job for job in file.job_set.jobs}
    for change in result.changes:
        if change.name not in entries and (job := entries.get(change.name.rpartition("-")[0])):
            entries[change.name] = job.model_copy(update={"name": change.name})
    return entries


def _page(
    request: ConsoleRequest,
    *,
    text: str,
    name: str,
    file: JobFile | None = None,
    result: ApplyResult | None = None,
) -> Response:
    return request.render(
        "import",
        text=text,
        file_name=name,
        formats=list(Format),
        result=result,
        warnings=file.warnings if file else [],
        entries=_entries(file, result) if file and result else {},
    )
