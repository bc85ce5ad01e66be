"""The timeline of all jobs, before and after now."""

from collections import Counter

from fastapi import Response

from jobs.model.queries import JobQuery
from jobs.web.console.guards import CALCULATION, SignedIn
from jobs.web.console.listing import list_query
from jobs.web.console.router import ConsoleRouter
from jobs.web.console.timeline import TimeAxis

router = ConsoleRouter()

_HOURS = (1, 4, 12)
_JOBS_PER_PAGE = 25


@router.page("/timeline", dependencies=[CALCULATION])
def timeline_page(request: SignedIn, hours: int = _HOURS[0]) -> Response:
    axis = TimeAxis(request.now, hours if hours in _HOURS else _HOURS[0])
    page = request.admin.jobs.page(
        request.actor, list_query(request, JobQuery, limit=_JOBS_PER_PAGE)
    )
    ids = [job.id for job in page.items]
    past = request.admin.overview.past(request.actor, ids, since=axis.since)
    future = request.admin.overview.future(request.actor, ids, until=axis.until)
    counts = Counter({each.minute: each.count for each in future.of_all.minutes})
    marks_by_job = {
        job_id: axis.job_marks(
            (each for each in past.stretches if each.job_id == job_id), future.by_job[job_id]
        )
        for job_id in ids
    }
    return request.render(
        "timeline",
        axis=axis,
        choices=[TimeAxis(request.now, each) for each in _HOURS],
        page=page,
        marks_by_job=marks_by_job,
        columns=axis.columns(counts + Counter(past.runs_by_minute)),
        crowds=future.crowds,
        coming=future.of_all,
    )
