"""A job's versions, and the audit list."""

from fastapi import APIRouter, Response

from jobs.errors import NotFoundError
from jobs.model.queries import AuditQuery, PageQuery
from jobs.web.console.guards import SignedIn
from jobs.web.dependencies import PathName

router = APIRouter()


@router.get("/jobs/{job}/versions")
def versions_page(visit: SignedIn, job: PathName) -> Response:
    return visit.page(
        "versions",
        job=visit.admin.jobs.get(visit.actor, job),
        page=visit.admin.history.versions(visit.actor, job, visit.query(PageQuery)),
    )


@router.get("/jobs/{job}/versions/{number}")
def version_page(visit: SignedIn, job: PathName, number: int) -> Response:
    """Also of a deleted job, since its runs link here."""
    version = visit.admin.history.version(visit.actor, job, number)
    try:
        current = visit.admin.jobs.get(visit.actor, job)
    except NotFoundError:
        return visit.page("version", version=version, job=None, since=[])
    since = visit.admin.history.difference(visit.actor, job, before=number, after=current.version)
    return visit.page("version", version=version, job=current, since=since.changes)


@router.post("/jobs/{job}/rollback")
def roll_back(visit: SignedIn, job: PathName) -> Response:
    restored = visit.admin.history.roll_back(visit.actor, job, visit.filled("version"))
    return visit.go(f"/jobs/{restored.id}/versions")


@router.get("/audit")
def audit_page(visit: SignedIn) -> Response:
    return visit.page("audit", page=visit.admin.history.audit(visit.actor, visit.query(AuditQuery)))
