"""The channels that alerts go to."""

from fastapi import APIRouter, Response

from jobs.web.console.guards import SignedIn
from jobs.web.console.request import FORM_ERRORS

router = APIRouter()


@router.get("/channels")
def channels_page(request: SignedIn, edit: str = "") -> Response:
    channels = request.admin.channels.listed(request.actor)
    edited = next((each for each in channels if each.name == edit), None)
    return request.render("channels", channels=channels, edited=edited)


@router.post("/channels")
def put_channel(request: SignedIn) -> Response:
    settings = request.form_values("url", "language", "timezone", "default")
    try:
        request.admin.channels.put(request.actor, request.form_text("name"), settings)
    except FORM_ERRORS as error:
        return channels_page(request.with_error(error))
    return request.redirect("/channels", saved=1)


@router.post("/channels/test")
def test_channel(request: SignedIn) -> Response:
    """Send a test message, and return to the list of channels, which shows the result."""
    request.admin.channels.test(request.actor, request.form_text("name"))
    return request.redirect("/channels")


@router.post("/channels/delete")
def delete_channel(request: SignedIn) -> Response:
    request.admin.channels.delete(request.actor, request.form_text("name"))
    return request.redirect("/channels")
