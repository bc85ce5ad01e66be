"""The pages about all jobs at once."""

from collections import Counter
from datetime import datetime

from fastapi import APIRouter, Response

from jobs.model.forecast import Forecast, ForecastQuery
from jobs.model.queries import JobQuery
from jobs.web.console.guards import CALCULATION, SignedIn
from jobs.web.console.request import Visit
from jobs.web.console.timeline import MINUTE, Span

router = APIRouter()

_HOURS = (1, 4, 12)
_LANES = 25
_CROWDS = 3
_NAMES_IN_A_CROWD = 8


@router.get("/")
def overview_page(visit: SignedIn) -> Response:
    return visit.page("overview", overview=visit.admin.overview.summary(visit.actor))


@router.get("/timeline", dependencies=[CALCULATION])
def timeline_page(visit: SignedIn, hours: int = _HOURS[0]) -> Response:
    span = Span(visit.now, hours if hours in _HOURS else _HOURS[0])
    page = visit.admin.jobs.page(visit.actor, visit.query(JobQuery, limit=_LANES))
    past = visit.admin.overview.past(visit.actor, [j.id for j in page.items], since=span.since)
    coming = _forecast(visit, until=span.until)
    counts = Counter({each.minute: each.count for each in coming.minutes})
    lanes = {
        job.id: span.lane(
            (each for each in past.stretches if each.job_id == job.id),
            _forecast(visit, until=span.until, job=job.id, once_a_minute=True),
        )
        for job in page.items
    }
    crowded = [at for at, runs in counts.most_common() if runs > 1 and at > visit.now][:_CROWDS]
    return visit.page(
        "timeline",
        span=span,
        choices=[Span(visit.now, each) for each in _HOURS],
        page=page,
        lanes=lanes,
        columns=span.columns(counts + Counter(past.runs_by_minute)),
        crowds={at: _crowd_at(visit, at) for at in crowded},
        coming=coming,
    )


def _crowd_at(visit: Visit, minute: datetime) -> Forecast:
    return _forecast(visit, since=minute, until=minute + MINUTE, limit=_NAMES_IN_A_CROWD)


def _forecast(visit: Visit, *, once_a_minute: bool = False, **fields: object) -> Forecast:
    query = ForecastQuery.model_validate({"limit": 1} | fields)
    return visit.admin.forecast(visit.actor, query, once_a_minute=once_a_minute)
