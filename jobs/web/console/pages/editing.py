"""Creating, duplicating and editing a job."""

from fastapi import APIRouter, Response

from jobs.errors import InvalidInputError, NotFoundError
from jobs.model.definition import DEFINITION_FIELDS, JobDefinition
from jobs.model.history import Difference
from jobs.model.job import Job, fields_to_edit
from jobs.model.policies import CatchUp, Overlap
from jobs.model.requests import RollbackRequest
from jobs.model.timing import Timing
from jobs.model.validation import validated
from jobs.scripts.registry import ScriptTypes
from jobs.web.console import job_form
from jobs.web.console.guards import CALCULATION, Previewing, SignedIn, WithJob
from jobs.web.console.job_form import Fields, Texts
from jobs.web.console.request import FORM_ERRORS, ConsoleRequest
from jobs.web.dependencies import PathName

router = APIRouter()


@router.get("/jobs/new")
def new_job_page(request: SignedIn, like: str = "") -> Response:
    if not like:
        fields = job_form.NEW_JOB | {"timezone": request.admin.jobs.timezone}
        return _form(request, job_form.texts_of(fields))
    original = request.admin.jobs.get(request.actor, like)
    return _form(request, job_form.texts_of(original.to_data()) | {"name": ""}, original.version)


@router.post("/jobs/new")
def create_job(request: WithJob, like: str = "") -> Response:
    version, base = _base(request, like) if like else (None, {})
    texts = _typed(request)
    try:
        job = request.admin.jobs.create(request.actor, job_form.fields_of(texts, base))
    except FORM_ERRORS as error:
        return _form(request.with_error(error), texts, version)
    return request.redirect(f"/jobs/{job.id}")


@router.get("/jobs/{job}/edit")
def edit_page(request: SignedIn, job: PathName) -> Response:
    found = request.admin.jobs.get(request.actor, job)
    return _form(request, job_form.texts_of(fields_to_edit(found)), found.version, job=found)


@router.post("/jobs/{job}/edit")
def save_job(request: WithJob, job: PathName) -> Response:
    version, base = _base(request, job)
    texts = _typed(request)
    try:
        fields = dict.fromkeys(DEFINITION_FIELDS) | job_form.fields_of(texts, base)
        saved = request.admin.jobs.update(request.actor, job, fields | {"version": version})
    except (*FORM_ERRORS, NotFoundError) as error:
        return _form_again(request.with_error(error), job, texts, version, base)
    return request.redirect(f"/jobs/{saved.id}")


@router.post("/schedule-preview", dependencies=[CALCULATION])
def preview_schedule(request: Previewing) -> Response:
    try:
        fields = job_form.fields_of(_typed(request), {})
        timing = {name: fields[name] for name in (*Timing.model_fields, "name") if name in fields}
        return request.render("preview", preview=request.admin.jobs.preview(request.actor, timing))
    except InvalidInputError as error:
        return request.render("preview", preview=None, problems=error.problems)


def _typed(request: ConsoleRequest) -> Texts:
    return {name: request.form_text(name) for name in job_form.INPUTS}


def _base(request: ConsoleRequest, job: str) -> tuple[int, Fields]:
    """Return the number and the fields of the version that the form was filled from."""
    number = validated(RollbackRequest, request.form_values("version")).version
    return number, request.admin.history.version(request.actor, job, number).definition


def _form_again(
    request: ConsoleRequest, job: str, texts: Texts, version: int, base: Fields
) -> Response:
    """Show the form after a refused save, with any changes that someone else saved meanwhile."""
    try:
        current = request.admin.jobs.get(request.actor, job)
    except NotFoundError:
        # The job was deleted meanwhile, but the person can still copy what they typed.
        return _form(request, texts, version)
    if not (request.error and request.error.code == "stale_version"):
        return _form(request, texts, version, job=current)
    theirs = request.admin.history.difference(
        request.actor, job, before=version, after=current.version
    )
    both = job_form.merged(
        job_form.texts_of(base), texts, job_form.texts_of(fields_to_edit(current))
    )
    return _form(request, both, current.version, job=current, conflict=theirs)


def _form(
    request: ConsoleRequest,
    texts: Texts,
    version: int | None = None,
    *,
    job: Job | None = None,
    conflict: Difference | None = None,
) -> Response:
    return request.render(
        "job_form",
        texts=texts,
        version=version,
        job=job,
        conflict=conflict,
        other_problems=[
            problem
            for problem in request.problems
            if problem.field.partition(".")[0] not in job_form.FIELDS_WITH_INPUTS
            and problem.field != "retry.attempts"
        ],
        other_fields=[
            name for name in JobDefinition.model_fields if name not in job_form.FIELDS_WITH_INPUTS
        ],
        script_types=ScriptTypes(request.admin.settings.interpreters).names(),
        pools=[pool.name for pool in request.admin.cluster.pools(request.actor)],
        overlaps=list(Overlap),
        catch_ups=list(CatchUp),
    )
