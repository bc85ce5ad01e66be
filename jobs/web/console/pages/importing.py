"""The page that imports a crontab or a job file. An import never removes a job."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from fastapi import Response

from jobs.errors import BadValueError, ConflictError, InvalidInputError, Problem
from jobs.formats.files import read_job_text
from jobs.formats.format import Format
from jobs.formats.job_file import STDIN, JobFile, ReadOptions
from jobs.formats.other_files import has_jobs_key
from jobs.formats.text import decoded, normal_text
from jobs.i18n import _, format_number
from jobs.messages import message, verbatim
from jobs.model.base import Input
from jobs.model.fields import Name, ZoneName
from jobs.model.job_set import Action, ApplyResult, JobEntry
from jobs.model.resources import VALUE_NOT_READ
from jobs.model.validation import validated
from jobs.web.body_sizes import MANY_JOBS, check_text
from jobs.web.console.forms.form import Texts
from jobs.web.console.guards import AsAdmin, WithJobFile
from jobs.web.console.request import ConsoleRequest
from jobs.web.console.router import ConsoleRouter

router = ConsoleRouter()

_OUTDATED = message(
    "preview_outdated",
    "Jobs have changed since the preview, so nothing was imported. This is the preview as of now.",
)


class _Options(Input):
    format: Format | None = None
    user: Name | None = None
    timezone: ZoneName | None = None
    fess_url: str | None = None
    environment: Name | None = None


class _Preview(NamedTuple):
    result: ApplyResult
    warnings: list[Problem]
    entries: dict[str, JobEntry]


@router.page("/import")
def import_page(request: AsAdmin) -> Response:
    form = request.form("import")
    text = form.texts.text("text")
    return request.render(
        "import",
        f=form,
        formats=[each.value for each in Format],
        preview=request.sent.result if request.sent else None,
        # In a job file, a line is only a part of a job, and leaving it out would change the rest.
        lines=[] if has_jobs_key(text) else text.split("\n"),
    )


@router.action("/import")
def import_jobs(request: WithJobFile) -> Response:
    typed = request.typed = _with_final_text(request)
    file = _read(request, typed)
    refusal = None
    if seen := typed.text("confirmed"):
        try:
            return _imported(request, _apply(request, file, {"expected_version": seen}))
        except ConflictError as error:
            if error.code != "stale_version":
                raise
            refusal = ConflictError(_OUTDATED)
    result = _apply(request, file, {"dry_run": True})
    preview = _Preview(result, _in_the_forms_words(file.warnings), _entries(file, result))
    return request.again(typed, refusal, result=preview)


def _with_final_text(request: ConsoleRequest) -> Texts:
    """Put an upload into the text, and turn the lines that are left out into comments."""
    typed = request.typed
    if upload := request.upload:
        try:
            text = normal_text(decoded(upload.file.read()))
        except BadValueError as error:
            raise InvalidInputError.at("file", error.message) from None
        return typed.plus({"text": text, "file_name": upload.filename or "", "confirmed": ""})
    if left_out := set(typed.getlist("leave_out")):
        lines = enumerate(typed.text("text").split("\n"), start=1)
        text = "\n".join(f"# {line}" if str(number) in left_out else line for number, line in lines)
        return typed.plus({"text": text, "confirmed": ""})
    return typed


def _read(request: ConsoleRequest, typed: Texts) -> JobFile:
    check_text(typed.text("text"), MANY_JOBS)
    chosen = validated(_Options, typed.filled(*_Options.model_fields))
    options = ReadOptions(
        format=chosen.format,
        user=chosen.user,
        timezone=chosen.timezone or request.admin.jobs.timezone,
        fess_url=chosen.fess_url,
        environment=chosen.environment,
    )
    try:
        name = typed.text("file_name") or STDIN
        return read_job_text(typed.text("text"), name=name, options=options)
    except InvalidInputError as error:
        raise InvalidInputError(_in_the_forms_words(error.problems)) from None


def _apply(request: ConsoleRequest, file: JobFile, how: dict[str, object]) -> ApplyResult:
    """Apply the file's jobs without a source, so that no later `apply --prune` removes them."""
    data: dict[str, Any] = file.to_request() | request.typed.filled("team")
    if timezone := request.typed.text("timezone").strip():
        data["jobs"] = [{"timezone": timezone, **job} for job in data["jobs"]]
    try:
        # The preview must refuse these too, though a dry run allows them.
        if unread := file.job_set.unread_values():
            raise InvalidInputError(Problem(VALUE_NOT_READ, field) for field in unread)
        return request.admin.apply(request.actor, data | how)
    except InvalidInputError as error:
        raise InvalidInputError(map(file.locate, error.problems)) from None


def _imported(request: ConsoleRequest, result: ApplyResult) -> Response:
    actions = [each.action for each in result.changes] + [each.action for each in result.resources]
    new = actions.count(Action.CREATE)
    counts = {"new": new, "changed": len(actions) - new, "unchanged": result.unchanged}
    text = _("New: {new}. Changed: {changed}. Unchanged: {unchanged}.")
    return request.done(
        text.format_map({k: format_number(n) for k, n in counts.items()}), to="/jobs"
    )


def _entries(file: JobFile, result: ApplyResult) -> dict[str, JobEntry]:
    """Return the file's jobs by name. A new line whose name was taken got a number after it."""
    entries = {job.name: job for job in file.job_set.jobs}
    for change in result.changes:
        if change.name not in entries and (job := entries.get(change.name.rpartition("-")[0])):
            entries[change.name] = job.model_copy(update={"name": change.name})
    return entries


def _in_the_forms_words(problems: Iterable[Problem]) -> list[Problem]:
    """The readers' messages name options of the command line. Here, those are inputs."""
    labels = {
        "--format": _("Format"),
        "--user": _("Owner of the crontab"),
        "--timezone": _("Time zone"),
        "--fess-url": _("Address of Fess"),
    }

    def reworded(problem: Problem) -> Problem:
        text = re.sub("|".join(labels), lambda found: f"[{labels[found[0]]}]", str(problem.message))
        return replace(problem, message=verbatim(text, code=problem.message.code))

    return [reworded(problem) for problem in problems]
