"""Running a job for past due times."""

from fastapi import Response

from jobs.errors import InvalidInputError
from jobs.i18n import _, format_number
from jobs.web.console.guards import CALCULATION, SignedIn
from jobs.web.console.listing import times_asked
from jobs.web.console.router import ConsoleRouter
from jobs.web.dependencies import PathName

router = ConsoleRouter()


@router.page("/jobs/{job}/backfill", dependencies=[CALCULATION])
def backfill_page(request: SignedIn, job: PathName) -> Response:
    """With a span in the address, it counts the due times, and offers to run exactly those."""
    found = request.admin.jobs.get(request.actor, job)
    form = request.form("span", {name: request.asked(name) for name in ("since", "until")})
    plan = None
    if span := times_asked(request, "since", "until"):
        try:
            plan = request.admin.backfills.start(request.actor, job, {**span, "dry_run": True})
        except InvalidInputError as error:
            form.error = error
    return request.render("backfill", job=found, f=form, plan=plan)


@router.action("/jobs/{job}/backfill", dependencies=[CALCULATION])
def start_backfill(request: SignedIn, job: PathName) -> Response:
    plan = request.admin.backfills.start(request.actor, job, request.typed.filled("since", "until"))
    job_page = request.path.removesuffix("/backfill")
    text = _("The backfill has started. Due times: {count}.")
    return request.done(text.format(count=format_number(plan.count)), to=job_page)


@router.action("/jobs/{job}/backfill/stop")
def stop_backfill(request: SignedIn, job: PathName) -> Response:
    request.admin.backfills.stop(request.actor, job)
    return request.done(_("No more of the backfill will run."))
