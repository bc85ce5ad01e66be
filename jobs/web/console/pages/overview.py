"""The pages about all jobs at once."""

from fastapi import APIRouter, Response

from jobs.web.console.visit import SignedIn

router = APIRouter()


@router.get("/")
def overview(visit: SignedIn) -> Response:
    return visit.page("overview", overview=visit.console.overview.summary(visit.actor))
