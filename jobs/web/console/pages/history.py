"""A job's versions, and the audit list."""

from fastapi import Response

from jobs.errors import ConflictError, NotFoundError
from jobs.i18n import _
from jobs.messages import message
from jobs.model.queries import AuditQuery, PageQuery
from jobs.web.console.guards import SignedIn
from jobs.web.console.listing import list_query
from jobs.web.console.outcomes import warnings_about_saving
from jobs.web.console.router import ConsoleRouter
from jobs.web.dependencies import PathName

router = ConsoleRouter()

_CHANGED_MEANWHILE = message(
    "rollback_outdated",
    "Somebody changed this job meanwhile, so nothing was rolled back. The page now shows their "
    "change, which a rollback would undo too.",
)


@router.page("/jobs/{job}/versions")
def versions_page(request: SignedIn, job: PathName) -> Response:
    return request.render(
        "versions",
        job=request.admin.jobs.get(request.actor, job),
        page=request.admin.history.versions(request.actor, job, list_query(request, PageQuery)),
    )


@router.page("/jobs/{job}/versions/{number}")
def version_page(request: SignedIn, job: PathName, number: int) -> Response:
    """Show one version. It works for a deleted job too, since that job's runs link here."""
    version = request.admin.history.version(request.actor, job, number)
    try:
        current = request.admin.jobs.get(request.actor, job)
    except NotFoundError:
        return request.render("version", version=version, job=None, since=[])
    since = request.admin.history.difference(
        request.actor, job, before=number, after=current.version
    )
    return request.render("version", version=version, job=current, since=since.changes)


@router.action("/jobs/{job}/rollback")
def roll_back(request: SignedIn, job: PathName) -> Response:
    data = request.typed.filled("version", "expected_version")
    try:
        restored = request.admin.history.roll_back(request.actor, job, data)
    except ConflictError as error:
        if error.code != "stale_version":
            raise
        raise ConflictError(_CHANGED_MEANWHILE) from None
    text = _("“{name}” has the definition of version {version} again.")
    done = text.format(name=restored.name, version=data["version"])
    return request.done(
        done, to=f"/jobs/{restored.id}/versions", warnings=warnings_about_saving(restored)
    )


@router.page("/audit")
def audit_page(request: SignedIn) -> Response:
    return request.render(
        "audit", page=request.admin.history.audit(request.actor, list_query(request, AuditQuery))
    )
