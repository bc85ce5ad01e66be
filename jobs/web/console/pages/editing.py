"""Creating, duplicating and editing a job."""

from fastapi import APIRouter, Response

from jobs.errors import InvalidInputError, NotFoundError
from jobs.model.definition import DEFINITION_FIELDS, JobDefinition
from jobs.model.history import Difference
from jobs.model.job import Job
from jobs.model.policies import CatchUp, Overlap
from jobs.model.requests import RollbackRequest
from jobs.model.timing import Timing
from jobs.model.validation import validated
from jobs.scripts.registry import ScriptTypes
from jobs.web.console import job_form
from jobs.web.console.guards import CALCULATION, Previewing, SignedIn, WithJob
from jobs.web.console.job_form import Fields, Texts
from jobs.web.console.request import MISTAKES, Visit
from jobs.web.dependencies import PathName

router = APIRouter()


@router.get("/jobs/new")
def new_job_page(visit: SignedIn, like: str = "") -> Response:
    if not like:
        fields = job_form.NEW_JOB | {"timezone": visit.admin.jobs.timezone}
        return _form(visit, job_form.texts_of(fields))
    original = visit.admin.jobs.get(visit.actor, like)
    return _form(visit, job_form.texts_of(original.to_data()) | {"name": ""}, original.version)


@router.post("/jobs/new")
def create_job(visit: WithJob, like: str = "") -> Response:
    version, base = _base(visit, like) if like else (None, {})
    texts = _typed(visit)
    try:
        job = visit.admin.jobs.create(visit.actor, job_form.fields_of(texts, base))
    except MISTAKES as error:
        return _form(visit.refused(error), texts, version)
    return visit.go(f"/jobs/{job.id}")


@router.get("/jobs/{job}/edit")
def edit_page(visit: SignedIn, job: PathName) -> Response:
    found = visit.admin.jobs.get(visit.actor, job)
    return _form(visit, job_form.texts_of(found.to_data()), found.version, job=found)


@router.post("/jobs/{job}/edit")
def save_job(visit: WithJob, job: PathName) -> Response:
    version, base = _base(visit, job)
    texts = _typed(visit)
    try:
        fields = dict.fromkeys(DEFINITION_FIELDS) | job_form.fields_of(texts, base)
        saved = visit.admin.jobs.update(visit.actor, job, fields | {"version": version})
    except (*MISTAKES, NotFoundError) as error:
        return _form_again(visit.refused(error), job, texts, version, base)
    return visit.go(f"/jobs/{saved.id}")


@router.post("/schedule-preview", dependencies=[CALCULATION])
def preview_schedule(visit: Previewing) -> Response:
    try:
        fields = job_form.fields_of(_typed(visit), {})
        timing = {name: fields[name] for name in (*Timing.model_fields, "name") if name in fields}
        return visit.page("preview", preview=visit.admin.jobs.preview(visit.actor, timing))
    except InvalidInputError as error:
        return visit.page("preview", preview=None, problems=error.problems)


def _typed(visit: Visit) -> Texts:
    return {name: visit.typed(name) for name in job_form.INPUTS}


def _base(visit: Visit, job: str) -> tuple[int, Fields]:
    """The version that the form was filled from."""
    number = validated(RollbackRequest, visit.filled("version")).version
    return number, visit.admin.history.version(visit.actor, job, number).definition


def _form_again(visit: Visit, job: str, texts: Texts, version: int, base: Fields) -> Response:
    """After a refused save. If someone else saved meanwhile, the form gets their changes too."""
    try:
        current = visit.admin.jobs.get(visit.actor, job)
    except NotFoundError:  # It was deleted meanwhile, and what was typed can still be copied.
        return _form(visit, texts, version)
    if not (visit.error and visit.error.code == "stale_version"):
        return _form(visit, texts, version, job=current)
    theirs = visit.admin.history.difference(visit.actor, job, before=version, after=current.version)
    both = job_form.merged(job_form.texts_of(base), texts, job_form.texts_of(current.to_data()))
    return _form(visit, both, current.version, job=current, conflict=theirs)


def _form(
    visit: Visit,
    texts: Texts,
    version: int | None = None,
    *,
    job: Job | None = None,
    conflict: Difference | None = None,
) -> Response:
    return visit.page(
        "job_form",
        texts=texts,
        version=version,
        job=job,
        conflict=conflict,
        other_problems=[
            problem
            for problem in visit.problems
            if problem.field.partition(".")[0] not in job_form.FIELDS_WITH_INPUTS
            and problem.field != "retry.attempts"
        ],
        other_fields=[
            name for name in JobDefinition.model_fields if name not in job_form.FIELDS_WITH_INPUTS
        ],
        script_types=ScriptTypes(visit.admin.settings.interpreters).names(),
        pools=[pool.name for pool in visit.admin.cluster.pools(visit.actor)],
        overlaps=list(Overlap),
        catch_ups=list(CatchUp),
    )
