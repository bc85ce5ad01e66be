"""A job's versions, and the audit list."""

from fastapi import APIRouter, Response

from jobs.errors import NotFoundError
from jobs.model.queries import AuditQuery, PageQuery
from jobs.web.console.guards import SignedIn
from jobs.web.dependencies import PathName

router = APIRouter()


@router.get("/jobs/{job}/versions")
def versions_page(request: SignedIn, job: PathName) -> Response:
    return request.render(
        "versions",
        job=request.admin.jobs.get(request.actor, job),
        page=request.admin.history.versions(request.actor, job, request.query(PageQuery)),
    )


@router.get("/jobs/{job}/versions/{number}")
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


@router.post("/jobs/{job}/rollback")
def roll_back(request: SignedIn, job: PathName) -> Response:
    restored = request.admin.history.roll_back(request.actor, job, request.form_values("version"))
    return request.redirect(f"/jobs/{restored.id}/versions")


@router.get("/audit")
def audit_page(request: SignedIn) -> Response:
    return request.render(
        "audit", page=request.admin.history.audit(request.actor, request.query(AuditQuery))
    )
