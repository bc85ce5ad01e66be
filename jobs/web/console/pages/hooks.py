"""A job's hook."""

from fastapi import Response

from jobs.errors import ConflictError
from jobs.i18n import _
from jobs.messages import message
from jobs.web.console.forms.form import Texts
from jobs.web.console.guards import AsAdmin, SignedIn
from jobs.web.console.router import ConsoleRouter
from jobs.web.dependencies import PathName, base_url_of

router = ConsoleRouter()


@router.page("/jobs/{job}/hook")
def hook_page(request: SignedIn, job: PathName) -> Response:
    new = request.sent.result if request.sent else None
    return request.render("hook", job=request.admin.jobs.get(request.actor, job), new=new)


@router.action("/jobs/{job}/hook")
def create_hook(request: AsAdmin, job: PathName) -> Response:
    found = request.admin.jobs.get(request.actor, job)
    if found.hook:  # The form is shown only while there is none, so this one is a colleague's.
        raise ConflictError(message("hook_exists", "The job has got a hook meanwhile."))
    data, base = request.typed.filled("secret"), base_url_of(request.http)
    return request.again(
        Texts(), result=request.admin.hooks.create(request.actor, found.id, data, base_url=base).url
    )


@router.action("/jobs/{job}/hook/revoke")
def revoke_hook(request: AsAdmin, job: PathName) -> Response:
    request.admin.hooks.revoke(request.actor, job)
    return request.done(_("The hook is revoked."))
