"""Routes for calendars, backfills and the forecast."""

from typing import Annotated

from fastapi import APIRouter, Query

from jobs.model.backfill import Backfill, BackfillRequest
from jobs.model.base import Page
from jobs.model.calendars import Calendar, CalendarRequest
from jobs.model.forecast import Forecast, ForecastQuery
from jobs.model.run import Run
from jobs.web.api.openapi import body, errors
from jobs.web.api.paging import WantedPage, page_of
from jobs.web.conditions import JobName
from jobs.web.dependencies import CALCULATION, Body, Caller, ParamsBody, PathName, TheAdmin

router = APIRouter(tags=["calendars"])


@router.get("/calendars")
def list_calendars(admin: TheAdmin, actor: Caller, query: WantedPage) -> Page[Calendar]:
    return page_of(admin.calendars.listed(actor), query)


@router.put("/calendars/{name}", responses=errors(409), openapi_extra=body(CalendarRequest))
def put_calendar(admin: TheAdmin, actor: Caller, name: PathName, data: ParamsBody) -> Calendar:
    return admin.calendars.put(actor, name, data)


@router.delete("/calendars/{name}", status_code=204, responses=errors(409))
def delete_calendar(admin: TheAdmin, actor: Caller, name: PathName) -> None:
    admin.calendars.delete(actor, name)


@router.post(
    "/jobs/{job}/backfill",
    responses=errors(409),
    dependencies=[CALCULATION],
    openapi_extra=body(BackfillRequest),
)
def start_backfill(admin: TheAdmin, actor: Caller, job: JobName, data: Body) -> Backfill:
    """Run the job for past due times, oldest first and one at a time."""
    return admin.backfills.start(actor, job, data)


@router.delete("/jobs/{job}/backfill")
def stop_backfill(admin: TheAdmin, actor: Caller, job: JobName) -> Page[Run]:
    """Drop the backfill's remaining due times, and list the runs that were stopped."""
    return Page(items=admin.backfills.stop(actor, job))


@router.get("/forecast", dependencies=[CALCULATION])
def get_forecast(
    admin: TheAdmin, actor: Caller, query: Annotated[ForecastQuery, Query()]
) -> Forecast:
    """Return what is due in a span of time, across all jobs."""
    return admin.forecast(actor, query)
