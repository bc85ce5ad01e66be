"""Jobs, which Fess calls the settings of its scheduler."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from jobs.admin.admin import Admin
from jobs.errors import ConflictError, InvalidInputError, NotFoundError
from jobs.formats.fess.job import CRAWLER_LIMIT, CRAWLER_POOL, FessJob, to_fess_time
from jobs.messages import excerpt, message
from jobs.model.access import Actor, Role
from jobs.model.fields import Integer, Name
from jobs.model.job import Job
from jobs.model.queries import JobQuery
from jobs.model.validation import as_mapping, validated
from jobs.web.dependencies import PathName, TheAdmin
from jobs.web.fess.dependencies import LIST, WRITE, Caller, SettingBody, WantedPage
from jobs.web.fess.envelope import FessRoute, answer

router = APIRouter(prefix="/api/admin/scheduler", route_class=FessRoute)

_CREATE_MODE, _EDIT_MODE = "1", "2"


class _EditedJob(FessJob):
    id: Name
    version_no: Integer


@router.api_route("/settings", methods=LIST)
def list_settings(admin: TheAdmin, actor: Caller, wanted: WantedPage) -> Response:
    query = JobQuery(limit=wanted.size)
    jobs = admin.jobs.page(actor, query, skip=wanted.skip).items
    return answer(settings=[_setting(job) for job in jobs], total=admin.jobs.count(actor, query))


@router.get("/setting/{job}")
def get_setting(admin: TheAdmin, actor: Caller, job: PathName) -> Response:
    return answer(setting=_setting(admin.jobs.get(actor, job)))


@router.api_route("/setting", methods=WRITE)
def save_setting(admin: TheAdmin, actor: Caller, request: Request, body: SettingBody) -> Response:
    actor.access(Role.OPERATOR)  # Some fields need a higher role, which is checked later.
    data = as_mapping(body)
    if _is_update(request.method, data):
        return answer(id=_update(admin, actor, data).id, created=False)
    return answer(id=_create(admin, actor, data).id, created=True)


@router.delete("/setting/{job}")
def delete_setting(admin: TheAdmin, actor: Caller, job: PathName) -> Response:
    admin.jobs.delete(actor, job)
    return answer(id=job, created=False)


@router.api_route("/{job}/start", methods=WRITE)
def start_job(admin: TheAdmin, actor: Caller, job: PathName) -> Response:
    actor.access(Role.OPERATOR)
    name = excerpt(job)
    with suppress(NotFoundError, ConflictError):
        found = admin.jobs.get(actor, job)
        name = found.name
        if found.enabled and not found.active_runs:
            log_id = str(admin.runs.start(actor, found.id, {}).id)
            return answer(job_log_id=log_id, jobLogId=log_id)  # fessctl reads `jobLogId`.
    raise ConflictError(message("fess_start_failed", "Failed to start job {name}.", name=name))


@router.api_route("/{job}/stop", methods=WRITE)
def stop_job(admin: TheAdmin, actor: Caller, job: PathName) -> Response:
    try:
        admin.runs.stop_all(actor, job)
    except NotFoundError:
        raise NotFoundError(
            message("fess_stop_failed", "Failed to stop job {name}.", name=excerpt(job))
        ) from None
    return answer()


def _setting(job: Job) -> dict[str, Any]:
    return {
        "id": job.id,
        "version_no": job.version,
        **FessJob.of(job).model_dump(mode="json"),
        "running": job.active_runs > 0,
        "created_by": job.created_by,
        "created_time": to_fess_time(job.created_at),
        "updated_by": job.updated_by,
        "updated_time": to_fess_time(job.updated_at),
    }


def _is_update(method: str, data: dict[str, Any]) -> bool:
    """Tell an update from a creation. The method's meaning depends on the client's version."""
    mode = str(data.get("crud_mode"))
    if mode in (_CREATE_MODE, _EDIT_MODE):
        return mode == _EDIT_MODE
    return bool(data.get("id") or (method == "PUT" and data.get("version_no")))


def _create(admin: Admin, actor: Actor, data: dict[str, Any]) -> Job:
    actor.access(Role.ADMIN)
    fields = validated(FessJob, data).as_new_job()
    return _with_crawler_pool(admin, actor, lambda: admin.jobs.create(actor, fields))


def _update(admin: Admin, actor: Actor, data: dict[str, Any]) -> Job:
    edited = validated(_EditedJob, data)
    job = admin.jobs.get(actor, edited.id)
    # If only `version` and `enabled` are in the patch, it pauses or resumes the job, which an
    # operator may do.
    patch = {"version": edited.version_no, "enabled": edited.available, **edited.as_change_to(job)}
    return _with_crawler_pool(admin, actor, lambda: admin.jobs.update(actor, job.id, patch))


def _with_crawler_pool(admin: Admin, actor: Actor, save: Callable[[], Job]) -> Job:
    """Call `save`, and create the crawler pool if it is missing: Fess clients know no pools."""
    try:
        return save()
    except InvalidInputError as error:
        if [problem.message.code for problem in error.problems] != ["pool_not_found"]:
            raise
    admin.cluster.put_pool(actor, CRAWLER_POOL, {"limit": CRAWLER_LIMIT})
    return save()
