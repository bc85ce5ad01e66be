"""Routes for channels and alerts."""

from operator import attrgetter
from typing import Annotated

from fastapi import APIRouter, Query

from jobs.model.alerts import Alert, AlertQuery, Channel, ChannelRequest, ChannelTest
from jobs.model.base import Page
from jobs.model.job import Job
from jobs.model.requests import SnoozeRequest
from jobs.web.api.headers import Headers
from jobs.web.api.openapi import body, errors
from jobs.web.api.paging import PageOfTeam, page_of
from jobs.web.conditions import JobName
from jobs.web.dependencies import Body, Caller, PathName, TeamName, TheAdmin

router = APIRouter(tags=["alerts"])


@router.get("/channels")
def list_channels(admin: TheAdmin, actor: Caller, query: PageOfTeam) -> Page[Channel]:
    return page_of(admin.channels.listed(actor, query.team), query, attrgetter("full_name"))


@router.put("/channels/{name}", responses=errors(409), openapi_extra=body(ChannelRequest))
def put_channel(
    admin: TheAdmin, actor: Caller, name: PathName, data: Body, team: TeamName = None
) -> Channel:
    return admin.channels.put(actor, name, data, team)


@router.delete("/channels/{name}", status_code=204, responses=errors(409))
def delete_channel(admin: TheAdmin, actor: Caller, name: PathName, team: TeamName = None) -> None:
    admin.channels.delete(actor, name, team)


@router.post("/channels/{name}/test", name="test_channel")
def try_channel(
    admin: TheAdmin, actor: Caller, name: PathName, team: TeamName = None
) -> ChannelTest:
    """Send a test message at once, and say whether it was delivered."""
    return admin.channels.test(actor, name, team)


@router.get("/alerts")
def list_alerts(
    admin: TheAdmin, actor: Caller, query: Annotated[AlertQuery, Query()]
) -> Page[Alert]:
    """List alerts, newest first, with the state of their delivery."""
    return admin.alerts.page(actor, query)


@router.post("/jobs/{job}/snooze", openapi_extra=body(SnoozeRequest))
def snooze_job(admin: TheAdmin, actor: Caller, job: JobName, data: Body, headers: Headers) -> Job:
    """Keep the job from raising alerts until the given time."""
    return headers.with_etag(admin.alerts.snooze(actor, job, data))


@router.delete("/jobs/{job}/snooze")
def unsnooze_job(admin: TheAdmin, actor: Caller, job: JobName, headers: Headers) -> Job:
    return headers.with_etag(admin.alerts.unsnooze(actor, job))
