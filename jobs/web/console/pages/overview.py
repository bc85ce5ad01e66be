"""The pages about all jobs at once."""

from collections import Counter
from datetime import datetime

from fastapi import APIRouter, Response

from jobs.model.forecast import Forecast, ForecastQuery
from jobs.model.queries import JobQuery
from jobs.web.console.guards import CALCULATION, SignedIn
from jobs.web.console.request import ConsoleRequest
from jobs.web.console.timeline import MINUTE, TimeAxis

router = APIRouter()

_HOURS = (1, 4, 12)
_JOBS_PER_PAGE = 25
_CROWDS = 3
_NAMES_IN_A_CROWD = 8


@router.get("/")
def overview_page(request: SignedIn) -> Response:
    return request.render("overview", overview=request.admin.overview.summary(request.actor))


@router.get("/timeline", dependencies=[CALCULATION])
def timeline_page(request: SignedIn, hours: int = _HOURS[0]) -> Response:
    axis = TimeAxis(request.now, hours if hours in _HOURS else _HOURS[0])
    page = request.admin.jobs.page(request.actor, request.query(JobQuery, limit=_JOBS_PER_PAGE))
    past = request.admin.overview.past(request.actor, [j.id for j in page.items], since=axis.since)
    coming = _forecast(request, until=axis.until)
    counts = Counter({each.minute: each.count for each in coming.minutes})
    marks_by_job = {
        job.id: axis.job_marks(
            (each for each in past.stretches if each.job_id == job.id),
            _forecast(request, until=axis.until, job=job.id, once_a_minute=True),
        )
        for job in page.items
    }
    crowded = [at for at, runs in counts.most_common() if runs > 1 and at > request.now][:_CROWDS]
    return request.render(
        "timeline",
        axis=axis,
        choices=[TimeAxis(request.now, each) for each in _HOURS],
        page=page,
        marks_by_job=marks_by_job,
        columns=axis.columns(counts + Counter(past.runs_by_minute)),
        crowds={at: _crowd_at(request, at) for at in crowded},
        coming=coming,
    )


def _crowd_at(request: ConsoleRequest, minute: datetime) -> Forecast:
    return _forecast(request, since=minute, until=minute + MINUTE, limit=_NAMES_IN_A_CROWD)


def _forecast(
    request: ConsoleRequest, *, once_a_minute: bool = False, **fields: object
) -> Forecast:
    query = ForecastQuery.model_validate({"limit": 1} | fields)
    return request.admin.forecast(request.actor, query, once_a_minute=once_a_minute)
