"""The channels that alerts go to."""

from fastapi import APIRouter, Response

from jobs.web.console.guards import SignedIn
from jobs.web.console.request import MISTAKES

router = APIRouter()


@router.get("/channels")
def channels_page(visit: SignedIn, edit: str = "") -> Response:
    channels = visit.admin.channels.listed(visit.actor)
    edited = next((each for each in channels if each.name == edit), None)
    return visit.page("channels", channels=channels, edited=edited)


@router.post("/channels")
def put_channel(visit: SignedIn) -> Response:
    settings = visit.filled("url", "language", "timezone", "default")
    try:
        visit.admin.channels.put(visit.actor, visit.typed("name"), settings)
    except MISTAKES as error:
        return channels_page(visit.refused(error))
    return visit.go("/channels", saved=1)


@router.post("/channels/test")
def test_channel(visit: SignedIn) -> Response:
    """The list shows how it went."""
    visit.admin.channels.test(visit.actor, visit.typed("name"))
    return visit.go("/channels")


@router.post("/channels/delete")
def delete_channel(visit: SignedIn) -> Response:
    visit.admin.channels.delete(visit.actor, visit.typed("name"))
    return visit.go("/channels")
