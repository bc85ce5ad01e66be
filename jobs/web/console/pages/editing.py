"""Creating, duplicating and editing a job."""

from fastapi import Response
from pydantic import Field

from jobs.errors import InvalidInputError, NotFoundError
from jobs.model import limits
from jobs.model.access import Role
from jobs.model.base import Input
from jobs.model.definition import DEFINITION_FIELDS
from jobs.model.job import Job, fields_to_edit
from jobs.model.requests import RollbackRequest
from jobs.model.step import Step
from jobs.model.step_graph import graph_problems
from jobs.model.timing import Timing
from jobs.model.validation import validated
from jobs.scripts.registry import ScriptTypes
from jobs.web.console.forms import job as job_form
from jobs.web.console.forms.editing import NEW, edit_form, edited_fields
from jobs.web.console.forms.form import Form, Texts
from jobs.web.console.forms.layout import Fields, Layout
from jobs.web.console.guards import CALCULATION, AsAdmin, SignedIn, WithJob
from jobs.web.console.listing import named
from jobs.web.console.outcomes import saved, warnings_about_saving
from jobs.web.console.request import ConsoleRequest
from jobs.web.console.router import ConsoleRouter
from jobs.web.console.script_examples import script_examples
from jobs.web.dependencies import PathName

router = ConsoleRouter()

_PREVIEWED = (*Timing.model_fields, "name", "blackouts")


@router.page("/jobs/new")
def new_job_page(request: AsAdmin, like: str = "") -> Response:
    fields = job_form.NEW_JOB | {"timezone": request.admin.jobs.timezone}
    if like and not request.sent:
        fields = fields_to_edit(request.admin.jobs.get(request.actor, like))
        del fields["name"]
    return _show(request, edit_form(request, _view(request), fields, NEW), None)


@router.action("/jobs/new")
def create_job(request: WithJob) -> Response:
    return _save(request, None)


@router.page("/jobs/{job}/edit")
def edit_page(request: AsAdmin, job: PathName) -> Response:
    def fields_in(version: str) -> Fields:
        return request.admin.history.version(request.actor, job, _number(version)).definition

    try:
        found = request.admin.jobs.get(request.actor, job)
    except NotFoundError:
        if not request.sent:
            raise
        return _show(request, edit_form(request, _view(request), {}, NEW), None)
    fields, version = fields_to_edit(found), str(found.version)
    form = edit_form(request, _view(request), fields, version, fields_in=fields_in)
    return _show(request, form, found)


@router.action("/jobs/{job}/edit")
def save_job(request: WithJob, job: PathName) -> Response:
    return _save(request, job)


@router.post("/schedule-preview", dependencies=[CALCULATION])
def preview_schedule(request: SignedIn) -> Response:
    wanted = (*_PREVIEWED, "schedule", "kept")
    texts = [each for each in request.typed.multi_items() if each[0].partition(".")[0] in wanted]
    try:
        fields = job_form.INPUTS.fields_of(Texts(texts))
        timing = {name: fields[name] for name in _PREVIEWED if name in fields}
        return request.render("preview", preview=request.admin.jobs.preview(request.actor, timing))
    except InvalidInputError as error:
        return request.render("preview", preview=None, problems=error.problems)


@router.post("/steps-preview", dependencies=[CALCULATION])
def preview_steps(request: SignedIn) -> Response:
    typed = request.typed
    try:
        if typed.text("view") == "yaml":
            written = job_form.YAML.fields_of(typed).get("steps")
        else:
            written = job_form.STEPS.read(typed)
        steps = validated(_StepList, {"steps": written or []}).steps
        problems = graph_problems(steps)
    except InvalidInputError as error:
        steps, problems = [], error.problems
    return request.render("steps_preview", steps=[] if problems else steps, problems=problems[:5])


class _StepList(Input):
    steps: list[Step] = Field(max_length=limits.STEPS)


def _save(request: ConsoleRequest, job: str | None) -> Response:
    typed = request.typed
    fields = edited_fields(typed, job_form.view_of(typed))
    if view := typed.text("switch_to"):
        other = job_form.view_of(Texts({"view": view})).texts_of(fields)
        return request.again(other.plus(typed.filled("form_id", "version")))
    if job is None or typed.text("version") == NEW:
        stored = request.admin.jobs.create(request.actor, fields)
    else:
        whole = dict.fromkeys(DEFINITION_FIELDS) | fields
        version = _number(typed.text("version"))
        stored = request.admin.jobs.update(request.actor, job, whole | {"version": version})
    return saved(
        request, stored.name, to=f"/jobs/{stored.id}", warnings=warnings_about_saving(stored)
    )


def _view(request: ConsoleRequest) -> Layout:
    return job_form.view_of(request.sent.texts if request.sent else Texts())


def _number(version: str) -> int:
    return validated(RollbackRequest, {"version": version}).version


def _show(request: ConsoleRequest, form: Form, job: Job | None) -> Response:
    admin, actor = request.admin, request.actor
    if job:
        actor.require(Role.ADMIN, job.team)
    writable = (name for name in request.teams if actor.has(Role.ADMIN, name))
    team = form.texts.text("team") or (None if actor.has(Role.ADMIN) else next(writable, None))
    allowed = named(admin.teams.listed(actor), team or "")
    return request.render(
        "job_form",
        f=form,
        job=job,
        team=team,
        only_in_yaml=job_form.INPUTS.without_input(form.texts),
        script_types=ScriptTypes(admin.settings.interpreters).names(),
        examples=script_examples(),
        pools=[
            each.name
            for each in admin.cluster.pools(actor)
            if not allowed or each.name in allowed.pools
        ],
        calendars=[each.name for each in admin.calendars.listed(actor)],
        secrets=[each.name for each in admin.secrets.listed(actor) if each.team == team],
        channels=[each for each in admin.channels.listed(actor) if each.team == team],
    )
